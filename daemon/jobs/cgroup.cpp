#include "daemon/jobs/cgroup.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

Descriptor open_cgroup_folder(const std::string &name) {
    return Descriptor(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

Descriptor open_account(int folder, const std::string &name) {
    return Descriptor(openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC));
}

struct stat facts_of(const Descriptor &folder) {
    struct stat facts {};
    fstat(folder.get(), &facts);
    return facts;
}

long file_system_of(const Descriptor &folder) {
    struct statfs system {};
    return fstatfs(folder.get(), &system) == 0 ? system.f_type : 0;
}

using AccountBuffer = std::array<char, 8192>;

// Empty on failure.
std::string_view read_account(const Descriptor &file, AccountBuffer &buffer) {
    const ssize_t size = file ? pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
    return trimmed({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

}  // namespace

Cgroup::Cgroup(Descriptor folder, std::string folder_name, stored::Place place)
    : folder_(std::move(folder)), folder_name_(std::move(folder_name)), place_(std::move(place)) {
    cpu_stat_ = open_account(folder_.get(), "cpu.stat");
    if (!cpu_stat_ && errno != ENOENT) {
        throw Error(Fault::system, formatted("can't read {}: {}", in_quotes(folder_name_), errno_text(errno)),
                    "check the daemon's rights, and its limit on open files");
    }
    if (!cgroup_mounts("perf_event").empty())
        v1_perf_event_ = open_cgroup_folder(v1_folder("perf_event", place_.path(), 0));
    reopen_files();
}

int Cgroup::counted_folder() const {
    if (!v1_perf_event_) return folder_.get();
    if (*v1_perf_event_) return v1_perf_event_->get();
    throw Error(Fault::unsupported, "the controller perf_event is on cgroup v1, where the job has no cgroup",
                "boot with cgroup_no_v1=perf_event, or put the job under the same path there");
}

Cgroup Cgroup::open(const std::string &name, pid_t member) {
    const auto mounts = unified_mounts();
    const std::string remedy =
        "give a folder below " + mounts.front().folder + ", or one of the job's processes";
    if (!name.starts_with('/') || name.size() >= PATH_MAX || contains(name, {"\0", 1}))
        throw Error(Fault::invalid, in_quotes(name) + " is no absolute path", remedy);
    Descriptor folder;
    for (const CgroupMount &mount : mounts) {
        if (!folder) folder = open_cgroup_folder(mount.folder_of(name));
    }
    if (!folder && member == 0) folder = open_cgroup_folder(name);
    if (!folder) {
        throw Error(Fault::not_found,
                    formatted("can't open the cgroup {}: {}", in_quotes(name), errno_text(errno)), remedy);
    }
    if (file_system_of(folder) == CGROUP_SUPER_MAGIC)
        throw Error(Fault::unsupported, in_quotes(name) + " is of cgroup v1, and jobs need cgroup v2",
                    remedy);

    std::string real(PATH_MAX, '\0');
    const ssize_t size =
        readlink(formatted("/proc/self/fd/{}", folder.get()).c_str(), real.data(), real.size());
    real.resize(std::max<ssize_t>(size, 0));
    const auto mount = std::ranges::find_if(mounts, [&](const auto &m) { return lies_in(real, m.folder); });
    if (file_system_of(folder) != CGROUP2_SUPER_MAGIC || mount == mounts.end())
        throw Error(Fault::invalid, in_quotes(name) + " is no cgroup", remedy);
    const std::string path = (mount->root == "/" ? "" : mount->root) + real.substr(mount->folder.size());
    if (path.empty())
        throw Error(Fault::invalid, "the root cgroup has every process, so it can't be a job's", remedy);
    stored::Place place;
    place.set_path(path);
    place.set_inode(facts_of(folder).st_ino);
    place.set_v1_cpuset(v1_folder("cpuset", path, member));
    place.set_v1_memory(v1_folder("memory", path, member));
    return {std::move(folder), real, std::move(place)};
}

Cgroup Cgroup::named(const std::string &name) {
    return open(name, 0);
}

Cgroup Cgroup::of_job_with(pid_t pid) {
    unified_mounts();
    const std::string path = cgroup_of(pid);
    if (path.empty()) throw Error(Fault::not_found, "the process has ended", "give one that is running");
    const std::string above = above_slurm_step(path);
    return open(above.empty() ? path : above, pid);
}

std::optional<Cgroup> Cgroup::again(const stored::Place &place) {
    for (const CgroupMount &mount : cgroup_mounts()) {
        const std::string name = mount.folder_of(place.path());
        Descriptor folder = open_cgroup_folder(name);
        if (folder && facts_of(folder).st_ino == place.inode()) return Cgroup(std::move(folder), name, place);
    }
    return std::nullopt;
}

void Cgroup::reopen_files() {
    if (place_.v1_memory().empty()) {
        memory_ = open_account(folder_.get(), "memory.peak");
    } else {
        memory_ = open_account(AT_FDCWD, place_.v1_memory() + "/memory.max_usage_in_bytes");
    }
    memory_is_peak_ = static_cast<bool>(memory_);
    if (!memory_) memory_ = open_account(folder_.get(), "memory.current");

    cpuset_.reset();
    // The second is its name under 'mount -t cpuset', or the option noprefix.
    for (const char *file : {"/cpuset.effective_cpus", "/effective_cpus"}) {
        if (!cpuset_ && !place_.v1_cpuset().empty())
            cpuset_ = open_account(AT_FDCWD, place_.v1_cpuset() + file);
    }
    std::string name = "cpuset.cpus.effective";
    for (auto above = std::ranges::count(place_.path(), '/'); !cpuset_ && above >= 0; --above) {
        cpuset_ = open_account(folder_.get(), name);
        name.insert(0, "../");
    }
}

uid_t Cgroup::owner() const {
    return facts_of(folder_).st_uid;
}

std::optional<std::uint64_t> Cgroup::cpu_time_ns() const {
    constexpr std::string_view key = "usage_usec ";
    AccountBuffer buffer;
    const std::string_view text = read_account(cpu_stat_, buffer);
    if (!text.starts_with(key)) return std::nullopt;
    return parse_unsigned(text.substr(key.size(), text.find('\n') - key.size())).value_or(0) * 1000;
}

std::optional<Cgroup::Memory> Cgroup::memory() const {
    AccountBuffer buffer;
    const auto bytes = parse_unsigned(read_account(memory_, buffer));
    return bytes ? std::optional(Memory{*bytes, memory_is_peak_}) : std::nullopt;
}

std::optional<std::vector<int>> Cgroup::cpuset() const {
    AccountBuffer buffer;
    const std::string_view text = read_account(cpuset_, buffer);
    return text.empty() ? std::nullopt : parse_range_list(text);
}

bool Cgroup::has_processes() const {
    return contains(read_file("cgroup.events", 4096, folder_.get()).value_or(""), "populated 1");
}

}  // namespace hwtally::daemon
