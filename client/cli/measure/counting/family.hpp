// The kernel's accounts of a process and its descendants, while they run.
#pragma once

#include <chrono>
#include <map>

#include "client/cli/measure/counting/orphans.hpp"
#include "common/os/process_tree.hpp"

namespace hwtally::cli {

// All that watch one run share it, since a look at every thread is costly.
class Family {
  public:
    struct Thread {
        pid_t process;
        SchedulerTimes times;
    };

    // To have its orphans adopted from now on, the process must be a child that is still held.
    explicit Family(pid_t first, bool adopts_orphans = false);

    // Call it on SIGCHLD.
    void reap_orphans();
    // Those that are alive, by their ids. None if the kernel has no schedstat.
    const std::map<pid_t, Thread> &threads();
    // With the descendants that have ended and were waited for. None once the first process is gone.
    std::optional<Usage> usage();
    // Once the first process has been reaped.
    Usage usage_of_orphans();

  private:
    void add_descendants(Usage &sum);

    const pid_t first_;
    std::optional<Orphans> orphans_;
    ProcessTree tree_;
    std::map<pid_t, Thread> threads_;
    std::uint64_t switches_ = 0;  // of all threads that were ever seen
    std::chrono::steady_clock::time_point fresh_until_;
};

}  // namespace hwtally::cli
