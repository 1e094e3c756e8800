// A job's cgroup: finding it, and reading its accounts.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/os/cgroups.hpp"
#include "common/os/descriptor.hpp"
#include "daemon/jobs/memory_peak.hpp"
#include "daemon/jobs/stored_job.pb.h"

namespace hwtally::daemon {

inline CgroupPath path_of(const stored::Place &place) {
    return {place.path(), place.is_v1()};
}

// On v1, schedulers make no cgroup that perf_event could count, and only root can.
inline bool has_only_accounts(const stored::Place &place) {
    return place.is_v1() && place.v1_perf_event().empty();
}

// The number after "KEY " at a line's start, as in memory.stat.
std::optional<std::uint64_t> keyed_number(std::string_view text, std::string_view key);

class Cgroup {
  public:
    // member is one of its processes, or 0. Throws Error.
    static Cgroup open(const CgroupPath &path, pid_t member);
    // None if it has been removed, even if another has taken its name.
    static std::optional<Cgroup> again(const stored::Place &place);

    const stored::Place &place() const { return place_; }
    const std::string &folder_name() const { return folder_name_; }
    // The one that perf_event takes. Throws if that controller is on v1, where the job has no cgroup.
    int counted_folder() const;
    uid_t owner() const;

    // None once it has been removed.
    std::optional<std::uint64_t> cpu_time_ns() const;
    // By CPU; empty on v2, which has no such account.
    std::map<int, std::uint64_t> busy_ns() const;
    std::optional<MemoryLook> memory(const MemoryLook &before) const;
    bool has_memory() const { return static_cast<bool>(memory_stat_); }
    // Empty if it can't be read. A file of the controller memory is from v1, if the job's memory is there.
    std::string read(const std::string &file) const;
    // Its own or the nearest above it; none if no cpuset confines it.
    std::optional<std::vector<int>> cpuset() const;
    // Whether it is empty, and the daemon would be told if it were no longer. v1 tells nobody.
    bool is_known_empty() const;
    bool has_processes() const;
    // Controllers come and go.
    void reopen_files();

    // The most that it can come to hold.
    std::uint64_t descriptors() const;

  private:
    Cgroup(Descriptor folder, std::string folder_name, stored::Place place);

    Descriptor folder_;
    std::string folder_name_;
    stored::Place place_;
    std::optional<Descriptor> v1_perf_event_;  // if that controller is on v1
    Descriptor cpu_stat_, v1_cpu_times_;
    Descriptor memory_peak_, memory_stat_;
    Descriptor cpuset_;
};

}  // namespace hwtally::daemon
