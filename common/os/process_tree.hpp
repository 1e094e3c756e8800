// The threads of some processes and of their descendants, for a watcher that looks at them again and again.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hwtally {

struct SchedulerTimes {
    std::uint64_t cpu_ns = 0, wait_ns = 0;  // on a CPU, and waiting for one
    std::uint64_t switches = 0;

    // None if the thread is gone, or the kernel has no schedstat.
    static std::optional<SchedulerTimes> of(pid_t process, pid_t thread);
};

class ProcessTree {
  public:
    using Visitor = std::function<void(pid_t process, pid_t thread, const std::optional<SchedulerTimes> &)>;

    // It is followed until it ends, also if its parent ends first.
    void add(pid_t process);
    // Calls the visitor for each thread. Searching for new ones is most of the cost, so that is done only if
    // the system has started any. A search begins with before_search.
    void walk(
        const Visitor &visit, const std::function<void()> &before_search = [] {});
    // As of the last walk; parents come before their children.
    const std::vector<pid_t> &processes() const { return processes_; }

  private:
    struct Thread {
        pid_t process = 0;
        std::uint64_t cpu_ns = 0;  // when its children were last listed
    };

    bool needs_search();
    void search(const Visitor &visit);

    std::vector<pid_t> processes_;
    std::map<pid_t, Thread> threads_;
    bool has_times_ = false;
    std::string newest_pid_;
    int quiet_walks_ = 0;
};

}  // namespace hwtally
