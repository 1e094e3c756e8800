// Takes a run's usage from wait4 and /proc. What a thread has waited for a CPU is forgotten when it ends, so
// the threads are looked at while they run.
#pragma once

#include <map>
#include <set>

#include "client/cli/measure/counting/gpu_watcher.hpp"
#include "client/cli/measure/counting/meter.hpp"
#include "client/cli/measure/process/child.hpp"
#include "client/cli/result/usage.hpp"

namespace hwtally::cli {

class UsageWatcher {
  public:
    // A command must be a child that is still held, and its orphans are adopted from now on.
    explicit UsageWatcher(const CountRequest &request);

    const std::shared_ptr<Family> &family() const { return family_; }

    // When counting starts.
    void start();
    // Call serve() at that moment, and on SIGCHLD.
    Clock::time_point next_due() const { return gpus_ ? next_due_ : std::min(next_due_, gpus_due()); }
    void serve();
    // Collects a command that has ended. Gives what it has used since its exec, with its orphans.
    Usage reap(Child &child);
    // At the end, and after reap() for a command.
    RunUsage finish();

  private:
    struct Thread {
        SchedulerTimes first, latest;
        std::string program;
        std::uint64_t named_at_cpu_ns = 0, last_look = 0;
        bool is_listed = false;  // it was alive when most were

        SchedulerTimes used() const { return {latest.cpu_ns - first.cpu_ns, latest.wait_ns - first.wait_ns}; }
    };
    struct CpuTicks {
        double user = 0, system = 0, idle = 0, all = 0;
    };

    // A short command is spared NVML.
    Clock::time_point gpus_due() const { return started_at_ + std::chrono::milliseconds(50); }
    void look_at_threads();
    void look_at_first_thread();
    void look_at_thread(pid_t process, pid_t id, const SchedulerTimes &times);
    // Gives the thread's CPU time since the last look.
    std::uint64_t add_times(pid_t id, const SchedulerTimes &now);
    void look_at_accounts();
    void add_cpus_of_busy_threads();
    static std::map<int, CpuTicks> read_cpu_ticks();
    // Since the first reading, summed over cpus_, or over all if there are none.
    CpuTicks ticks_of_cpus() const;
    Value wait_for_cpus() const;
    Value peak_memory() const;
    std::vector<ThreadTime> busiest_programs_threads() const;

    const hwtally_target target_;
    const pid_t pid_;
    const bool is_command_ = target_ == HWTALLY_TARGET_COMMAND;
    const std::shared_ptr<Family> family_ = std::make_shared<Family>(pid_, is_command_);
    Clock::time_point started_at_, next_due_ = Clock::time_point::max();

    std::optional<GpuWatcher> gpus_;
    std::optional<Usage> first_;
    Usage used_;
    Clock::time_point accounts_seen_at_, io_seen_at_;  // of a running process
    std::uint64_t most_rss_bytes_ = 0;                 // at any look

    std::map<pid_t, Thread> threads_;  // those that are alive or listed
    SchedulerTimes seen_;              // of all threads
    std::chrono::nanoseconds cost_of_looks_{};
    std::uint64_t looks_ = 0;
    std::size_t most_threads_ = 0;
    bool has_wait_times_ = false;
    std::map<std::vector<int>, std::uint64_t> cpu_ns_by_affinity_;
    std::set<int> cpus_;
    std::map<int, CpuTicks> first_ticks_;
};

// Makes lower bounds of the figures if the counters have seen much more CPU time than was accounted. The
// kernel keeps no account of children whose parent ignores SIGCHLD.
void allow_for_unaccounted(RunUsage &usage, std::uint64_t counted_cpu_ns);

}  // namespace hwtally::cli
