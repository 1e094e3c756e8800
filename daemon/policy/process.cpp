#include "daemon/policy/process.hpp"

#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "common/error.hpp"
#include "common/os/children.hpp"
#include "common/os/files.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

std::vector<pid_t> numbered_entries(const std::string &path, int folder) {
    std::vector<pid_t> numbers;
    const auto names = list_folder(path, folder);
    if (!names) check_descriptors();
    for (const auto &name : names.value_or(std::vector<std::string>())) {
        if (const auto number = parse_unsigned(name)) numbers.push_back(static_cast<pid_t>(*number));
    }
    std::sort(numbers.begin(), numbers.end());
    return numbers;
}

// Its number in each PID namespace, from ours inwards.
std::vector<std::string> numbers_of(const Process &process) {
    const std::string status = process.status();
    const auto numbers = words(proc_field(status, "NSpid"));
    return {numbers.begin(), numbers.end()};
}

}  // namespace

void check_descriptors() {
    if (errno == EMFILE || errno == ENFILE) {
        throw Error(Fault::exhausted, "the daemon is out of file descriptors",
                    "try again later, or raise its limit (ulimit -n)");
    }
}

std::optional<Process> Process::open(pid_t pid, int parent, const std::string &path) {
    Descriptor folder(openat(parent, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder) return Process(pid, std::move(folder));
    check_descriptors();
    return std::nullopt;
}

std::optional<Process> Process::find(pid_t pid) {
    return open(pid, AT_FDCWD, "/proc/" + std::to_string(pid));
}

std::optional<Process> Process::thread(pid_t tid) const {
    return open(tid, folder_.get(), "task/" + std::to_string(tid));
}

std::optional<Process> Process::thread_known_to_it_as(pid_t tid) const {
    if (numbers_of(*this).size() <= 1) return thread(tid);
    const auto ours = thread_ids();
    for (auto newest = ours.rbegin(); newest != ours.rend(); ++newest) {
        auto candidate = thread(*newest);
        const auto numbers = candidate ? numbers_of(*candidate) : std::vector<std::string>();
        if (!numbers.empty() && numbers.back() == std::to_string(tid)) return candidate;
    }
    return std::nullopt;
}

std::vector<pid_t> Process::thread_ids() const {
    return numbered_entries("task", folder_.get());
}

std::vector<pid_t> Process::child_ids() const {
    if (!kernel_lists_children()) return children_among_all_processes(pid_);
    std::vector<pid_t> children;
    for (const pid_t tid : thread_ids()) {
        const auto text = read_file("task/" + std::to_string(tid) + "/children", 1 << 20, folder_.get());
        if (!text) check_descriptors();
        if (!text) continue;
        for (const auto word : words(*text))
            children.push_back(static_cast<pid_t>(parse_unsigned(word).value_or(0)));
    }
    std::sort(children.begin(), children.end());
    return children;
}

std::optional<Process> Process::child(pid_t pid) const {
    auto found = find(pid);
    if (!found || proc_field(found->status(), "PPid") != std::to_string(pid_)) return std::nullopt;
    return found;
}

std::string Process::status() const {
    const auto text = read_file("status", 1 << 20, folder_.get());
    if (!text) check_descriptors();
    return text.value_or("");
}

std::string Process::accounts() const {
    return read_file("stat", 1 << 12, folder_.get()).value_or("");
}

std::optional<uid_t> Process::owner_of_files() const {
    struct stat file {};
    if (fstatat(folder_.get(), "status", &file, 0) != 0) return std::nullopt;
    return file.st_uid;
}

Descriptor Process::open_namespace(const std::string &kind) const {
    return Descriptor(openat(folder_.get(), ("ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
}

bool same_namespace(const Descriptor &left, const Descriptor &right) {
    struct stat a {};
    struct stat b {};
    return fstat(left.get(), &a) == 0 && fstat(right.get(), &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

std::optional<Process> find_as_seen_by(const Process &viewer, pid_t pid) {
    const std::size_t depth = numbers_of(viewer).size();
    if (depth <= 1) return depth == 0 && viewer.status().empty() ? std::nullopt : Process::find(pid);

    const Descriptor viewers_namespace = viewer.open_namespace("pid");
    for (const pid_t ours : numbered_entries("/proc", AT_FDCWD)) {
        auto candidate = Process::find(ours);
        if (!candidate) continue;
        const auto numbers = numbers_of(*candidate);
        if (numbers.size() < depth || numbers[depth - 1] != std::to_string(pid)) continue;
        Descriptor space = candidate->open_namespace("pid");
        for (std::size_t level = numbers.size(); level > depth; --level) {
            space.reset(ioctl(space.get(), NS_GET_PARENT));
        }
        if (same_namespace(space, viewers_namespace)) return candidate;
    }
    return std::nullopt;
}

}  // namespace hwtally::daemon
