// The open counters of a session: every group, on every thread and CPU that it watches.
#pragma once

#include <optional>
#include <vector>

#include "daemon/counters/kernel_group.hpp"
#include "daemon/counters/planner.hpp"
#include "groups/counts.hpp"

namespace hwtally::daemon {

enum class TargetKind { command, process, cpus };

struct Scope {
    TargetKind kind = TargetKind::command;
    std::vector<int> cpus;  // empty: wherever the threads run
};

// What the counters have accumulated, at one moment. An empty one is the start.
struct Snapshot {
    struct Counter {
        std::uint64_t raw = 0;
        std::uint64_t running_ns = 0;
        std::uint64_t missed_ns = 0;
    };
    std::vector<Counter> counters;  // by site, group, kernel group and event
    std::uint64_t on_cpu_ns = 0;
    std::uint64_t elsewhere_ns = 0;
};

// Not thread-safe.
class CounterSet {
  public:
    CounterSet(PerfEvent &perf, std::vector<GroupPlan> plans, Scope scope);

    const std::vector<GroupPlan> &plans() const { return plans_; }
    const Scope &scope() const { return scope_; }
    std::size_t descriptors_per_target() const;
    std::size_t descriptors() const { return targets_.size() * descriptors_per_target(); }

    // Opens everything, switched off, for a thread and its future descendants, or with -1 for whole CPUs.
    // A command's first group is armed to start on exec. Throws OpenFailure.
    void add_target(pid_t tid);
    void remove_last_target() { targets_.pop_back(); }
    void remove_all_targets();

    void set_clocks_enabled(bool enabled);
    void set_group_enabled(std::size_t group, bool enabled);
    // Whether an armed command has yet to exec.
    bool awaits_exec() const;

    Snapshot read();
    // Leaves the wall times at 0.
    Reading between(const Snapshot &before, const Snapshot &after) const;

  private:
    struct OpenGroup {
        // On one CPU, a thread's enabled time includes its time on others. This has the time here alone.
        std::optional<KernelGroup> reference;
        std::vector<KernelGroup> kernel_groups;
    };
    // One thread on one CPU; or either, without the other.
    struct Site {
        std::optional<KernelGroup> clock;
        std::vector<OpenGroup> groups;
    };
    struct Target {
        std::optional<KernelGroup> clock;
        std::vector<Site> sites;
    };

    bool has_clocks() const;
    bool has_site_clocks() const { return has_clocks() && !scope_.cpus.empty(); }
    bool needs_reference(const GroupPlan &plan) const;
    Site open_site(KernelGroup::Place place);
    void read_site(const Site &site, Snapshot &snapshot) const;

    PerfEvent *perf_;
    std::vector<GroupPlan> plans_;
    Scope scope_;
    std::vector<Target> targets_;
    Snapshot latest_;
};

}  // namespace hwtally::daemon
