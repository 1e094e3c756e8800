// The hardware counters that sessions want. The kernel schedules a cgroup's events before a thread's, so the
// monitoring of jobs has to be told to step aside.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <memory>

#include "common/os/cgroups.hpp"
#include "daemon/sources/plan.hpp"
#include "daemon/threads/task_thread.hpp"

namespace hwtally::daemon {

struct Claim {
    pid_t pid = 0;           // 0 for whole CPUs
    ProcessCgroups cgroups;  // of that process
    std::vector<int> cpus;   // empty for any
    std::vector<PackedGroup> core_groups;
    std::vector<EventPart> shared;  // without energy, for which nobody waits
    // The competitors that it has had. Its holder reads them through Claims::competitors_met().
    std::shared_ptr<std::vector<Competitor>> met = std::make_shared<std::vector<Competitor>>();
};

// The list belongs to the jobs' thread, which the calls wait for. Thread-safe.
class Claims {
  public:
    // The claim lasts until its last copy goes. Nobody waits for its end, but later calls come after it.
    using Hold = std::shared_ptr<const Claim>;
    using Listener = std::function<void(const std::list<Claim> &)>;

    explicit Claims(TaskThread &thread) : thread_(thread) {}
    Claims(const Claims &) = delete;
    ~Claims();

    // Returns once the listener has made room; null if the plans need no hardware.
    Hold add(const std::vector<GroupPlan> &plans, pid_t pid, const std::vector<int> &cpus);
    // Of a session on that process, or with 0 on whole CPUs.
    std::vector<Competitor> competitors_of(pid_t pid, const std::vector<int> &cpus);
    std::vector<Competitor> competitors_met(const std::vector<Competitor> &met);
    // The listener runs on that thread. It must not throw, or call this object.
    void set_listener(Listener listener);
    // A collector's listener, for as long as its owner exists. It is called at once, and may throw then.
    void add_collector(const std::shared_ptr<void> &owner, Listener listener);
    // Now, or so lately that it may be between two of its rounds.
    bool has_collectors();
    // Looks again in which cgroups the processes are, and calls the listener.
    void refresh();

  private:
    void notify_listener();

    TaskThread &thread_;
    std::atomic<bool> has_claims_ = false;  // while not, nobody needs to ask the thread
    std::list<Claim> claims_;
    Listener listener_;
    std::list<std::pair<std::weak_ptr<void>, Listener>> collectors_;
    std::atomic<std::chrono::steady_clock::time_point> collectors_expected_until_{};
    std::atomic<bool> has_had_collectors_ = false;
};

}  // namespace hwtally::daemon
