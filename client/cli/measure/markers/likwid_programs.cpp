#include "client/cli/measure/markers/likwid_programs.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "client/cli/measure/process/child.hpp"
#include "common/os/environment.hpp"
#include "common/os/files.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

constexpr std::string_view likwid_library = "liblikwid.so.5";

// The names of a program's libraries stand near its start.
bool names_likwid(const std::string &path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (fstat(file.get(), &status) != 0) return false;
    const auto size = std::min<std::size_t>(status.st_size, 8 << 20);
    void *bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (bytes == MAP_FAILED) return false;
    const bool is_named = memmem(bytes, size, likwid_library.data(), likwid_library.size()) != nullptr;
    munmap(bytes, size);
    return is_named;
}

// Only the loader knows all the places where it looks.
bool misses_likwid(const std::string &program) {
    const auto path = find_program(program);
    if (!path || !names_likwid(*path) || !find_program("ldd")) return false;
    const std::string listing = output_of({"ldd", "--", *path});
    return std::ranges::any_of(split(listing, '\n'), [](std::string_view line) {
        return contains(line, likwid_library) && contains(line, "not found");
    });
}

void add_to_list(const char *variable, const std::string &entry) {
    const std::string before = environment_variable(variable);
    setenv(variable, (before.empty() ? entry : before + ":" + entry).c_str(), 1);
}

}  // namespace

LikwidStandIn::LikwidStandIn(const std::string &program) : lacks_library_(misses_likwid(program)) {}

void LikwidStandIn::apply() const {
    if (lacks_library_) add_to_list("LD_LIBRARY_PATH", installed_path("libexec/hwtally/likwid/lib"));
    // A script may start the program, so this can't depend on what is run.
    const std::string calls = installed_path("lib/libhwtally-likwid.so");
    if (contains(calls, ":") || access(calls.c_str(), R_OK) != 0) return;
    // LD_PRELOAD is split at blanks, and LD_LIBRARY_PATH is not.
    if (contains(calls, " ")) add_to_list("LD_LIBRARY_PATH", installed_path("lib"));
    add_to_list("LD_PRELOAD", contains(calls, " ") ? "libhwtally-likwid.so" : calls);
    // AddressSanitizer refuses to start after any other library, lest that replace malloc. Ours does not.
    if (!contains(environment_variable("ASAN_OPTIONS"), "verify_asan_link_order"))
        add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace hwtally::cli
