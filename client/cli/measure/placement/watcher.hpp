// Follows the threads of a pinned program, and of all that it starts, through /proc and their own reports.
#pragma once

#include <chrono>

#include "client/cli/measure/placement/observation.hpp"
#include "client/cli/measure/placement/placement.hpp"
#include "common/os/process_tree.hpp"

namespace hwtally::cli {

class PlacementWatcher {
  public:
    // The placement must outlive it. cpu_option is how the command takes its list, for the remedies.
    PlacementWatcher(const Placement &placement, pid_t process, std::string cpu_option);

    // Grows with the run and with the cost of a sample, to keep that under 1 % of one CPU.
    std::chrono::milliseconds period() const { return period_; }
    // Call about once a period, and once more when the program has ended, best before it is reaped.
    void sample();

    std::vector<std::string> warnings() const;
    // With the placement's own warnings too.
    PlacementFacts facts() const;

  private:
    struct Tracked {
        ObservedThread thread;
        std::uint64_t waiting_ns = 0;
        int last_cpu = -1;
        std::uint64_t last_sample = 0;
        std::uint64_t new_cpu_ns = 0;  // since the previous sample, as is the next
        std::uint64_t new_waiting_ns = 0;
        std::uint64_t unpinned_stretch_ns = 0;  // since it was last seen on one CPU
        std::vector<int> previous_cpus;         // at the previous sample
        std::uint64_t leaving_ns = 0;           // in the period in which it last left the list
        // While another thread is pinned in its slot: its CPU time up to which that has been counted.
        std::optional<std::uint64_t> displaced_from_ns;
        bool was_displaced = false;  // at any time since the previous sample

        bool ended_before(const Tracked &other) const {
            return thread.ended && other.thread.began && *thread.ended < *other.thread.began;
        }
        void advance(std::uint64_t cpu_ns, std::uint64_t total_waiting_ns);
        void count_displacement(std::uint64_t cpu_ns);
    };

    Tracked &track(pid_t process, pid_t thread);
    void look_at(pid_t process, pid_t thread, const SchedulerTimes &times);
    void read_reports();
    void account_demand();
    void account();
    void retire_ended_threads();
    Observation observation() const;

    const Placement &placement_;
    std::string cpu_option_;
    std::vector<int> listed_;  // ascending
    ProcessTree tree_;
    std::map<pid_t, bool> is_go_;  // by process, if it has threads that did not report
    std::map<pid_t, Tracked> running_;
    Observation ended_;
    std::uint64_t samples_ = 0;
    std::chrono::steady_clock::time_point sampled_ = std::chrono::steady_clock::now();
    std::uint64_t reports_read_ = 0;
    std::uint64_t reports_lost_ = 0;
    std::chrono::milliseconds period_{10};
};

}  // namespace hwtally::cli
