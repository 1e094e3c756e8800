#include "client/cli/measure/markers/likwid_programs.hpp"

#include <unistd.h>

#include <cstdlib>
#include <random>

#include "client/cli/measure/placement/cpus.hpp"
#include "common/os/environment.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

void add_to_list(const char *variable, const std::string &entry) {
    const std::string before = environment_variable(variable);
    setenv(variable, (before.empty() ? entry : before + ":" + entry).c_str(), 1);
}

}  // namespace

LikwidStandIn::LikwidStandIn(const std::vector<GroupChoice> &groups, const std::vector<int> &cpus)
    : cpus_(comma_list(cpus.empty() ? affinity_of(0) : cpus)) {
    for (const GroupChoice &group : groups) groups_ += (groups_.empty() ? "" : "|") + group.name;
    if (!environment_variable("LIKWID_FILEPATH").empty()) return;
    const std::string folder = environment_variable("TMPDIR");
    std::random_device chance;
    marker_file_ = formatted("{}/hwtally-markers-{:08x}{:08x}.txt", folder.starts_with('/') ? folder : "/tmp",
                             chance(), chance());
}

LikwidStandIn::~LikwidStandIn() {
    if (!marker_file_.empty()) unlink(marker_file_.c_str());
}

void LikwidStandIn::apply() const {
    // Bindings tell by these that they are measured.
    setenv("LIKWID_MODE", "1", 1);
    setenv("LIKWID_EVENTS", groups_.c_str(), 1);
    setenv("LIKWID_THREADS", cpus_.c_str(), 1);
    if (!marker_file_.empty()) setenv("LIKWID_FILEPATH", marker_file_.c_str(), 1);
    // A script may start the program, so none of this can depend on what is run. The preloaded calls miss a
    // program that takes them from the library's handle, and the search path misses one that has a run path.
    const std::string libraries = installed_path("libexec/hwtally/likwid/lib");
    if (!contains(libraries, ":") && access(libraries.c_str(), X_OK) == 0) {
        const std::string before = environment_variable("LD_LIBRARY_PATH");
        setenv("LD_LIBRARY_PATH", (before.empty() ? libraries : libraries + ":" + before).c_str(), 1);
    }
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
