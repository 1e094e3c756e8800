// A job's cgroup: finding it, and reading its accounts. Paths are those within the hierarchy of cgroup v2.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/os/descriptor.hpp"
#include "daemon/jobs/stored_job.pb.h"
#include "daemon/policy/cgroup_paths.hpp"

namespace hwtally::daemon {

class Cgroup {
  public:
    struct Memory {
        std::uint64_t bytes;
        bool is_peak;  // before Linux 5.19, there is only the present use
    };

    // By its folder or its path. All three throw Error.
    static Cgroup named(const std::string &name);
    // That of the process; or, in a step of Slurm's, the one above the step.
    static Cgroup of_job_with(pid_t pid);
    // None if it has been removed, even if another has taken its name.
    static std::optional<Cgroup> again(const stored::Place &place);

    const stored::Place &place() const { return place_; }
    const std::string &folder_name() const { return folder_name_; }
    // The one that perf_event takes. Throws if that controller is on v1, where the job has no cgroup.
    int counted_folder() const;
    uid_t owner() const;

    // None once it has been removed.
    std::optional<std::uint64_t> cpu_time_ns() const;
    std::optional<Memory> memory() const;
    // Its own or the nearest above it; none if no cpuset confines it.
    std::optional<std::vector<int>> cpuset() const;
    bool has_processes() const;
    // Controllers come and go.
    void reopen_files();

    // The most that it holds: its folders, and three files.
    std::uint64_t descriptors() const { return v1_perf_event_ ? 5 : 4; }

  private:
    Cgroup(Descriptor folder, std::string folder_name, stored::Place place);
    static Cgroup open(const std::string &name, pid_t member);

    Descriptor folder_;
    std::string folder_name_;
    stored::Place place_;
    std::optional<Descriptor> v1_perf_event_;  // if that controller is on v1
    Descriptor cpu_stat_;
    Descriptor memory_;
    bool memory_is_peak_ = false;
    Descriptor cpuset_;
};

}  // namespace hwtally::daemon
