// Where cgroups are. Paths are those within a hierarchy, and folders those in the file system.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace hwtally {

// v1 has a hierarchy for each controller. A job's is that of cpuacct, which has its CPU time.
struct CgroupPath {
    std::string path;
    bool is_v1 = false;

    // From a folder or a path. Throws Error.
    static CgroupPath named(const std::string &name);
    // That of the job which the process belongs to; in a step of Slurm's, the one above the step. Throws
    // Error.
    static CgroupPath of_job_with(pid_t pid);

    // Empty if it does not exist.
    std::string folder() const;
    bool operator==(const CgroupPath &) const = default;
};

// The cgroups that a process is in. Both are empty if it has ended.
struct ProcessCgroups {
    std::string v2, v1;

    static ProcessCgroups of(pid_t pid);
    bool lies_in(const CgroupPath &outer) const;
};

bool lies_in(std::string_view path, std::string_view outer);

struct CgroupMount {
    std::string root;  // the path of the cgroup that is mounted
    std::string folder;

    std::string folder_of(const std::string &path) const {
        return !lies_in(path, root) ? "" : folder + (root == "/" ? path : path.substr(root.size()));
    }
};

// Those of v2, or with a controller those of v1.
std::vector<CgroupMount> cgroup_mounts(std::string_view controller = "");
// The folder of the same path under a controller of v1, or empty. With one of its processes as the member,
// the same last name will do.
std::string v1_folder(std::string_view controller, const std::string &path, pid_t member = 0);
// Those in the folder and below it.
std::set<pid_t> processes_in_cgroup(const std::string &folder);

// Schedulers make no cgroup under the controller perf_event of v1. `job start` makes one, below this path.
inline constexpr std::string_view own_perf_event_cgroups = "/hwtally";

}  // namespace hwtally
