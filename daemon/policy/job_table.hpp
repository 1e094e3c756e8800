// Which jobs are running, and which CPUs they hold: what rights depend on.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/os/cgroups.hpp"
#include "daemon/threads/published.hpp"

namespace hwtally::daemon {

struct JobInfo {
    std::string id;
    uid_t uid = 0;
    std::uint64_t started_unix_ns = 0;  // tells it from an earlier job with the same id
    CgroupPath cgroup;
    std::string source;     // as in JobRequest
    std::vector<int> cpus;  // on which it may run; sorted, as are the next
    std::vector<int> held_cpus;
    bool has_rights = false;

    bool operator==(const JobInfo &) const = default;
};

// Shared, so that a change of one job copies no other.
using JobInfos = std::vector<std::shared_ptr<const JobInfo>>;

// Thread-safe.
class JobTable {
  public:
    // The CPUs that are reserved for the system, sorted.
    explicit JobTable(std::vector<int> system_cpus) : system_cpus_(std::move(system_cpus)) {}

    std::vector<JobInfo> running() const;
    // The innermost job whose cgroup has the process, by its number in our PID namespace.
    std::optional<JobInfo> job_of(pid_t pid) const;
    // By all of the user's jobs, sorted.
    std::vector<int> cpus_held_by(uid_t uid) const;
    // Whether held has all that a counter sees, but for the system's CPUs. Both are sorted.
    bool covers(const std::vector<int> &held, const std::vector<int> &seen) const;
    const std::vector<int> &system_cpus() const { return system_cpus_; }

    // For the jobs' thread alone.
    void publish(JobInfos jobs) { jobs_.set(std::move(jobs)); }

  private:
    const std::vector<int> system_cpus_;
    Published<JobInfos> jobs_;
};

}  // namespace hwtally::daemon
