// The counters of a session's target: every group, on every thread and CPU that it watches.
#pragma once

#include <optional>
#include <vector>

#include "daemon/sources/source.hpp"

namespace hwtally::daemon {

enum class TargetKind { command, process, cpus };

struct Scope {
    TargetKind kind = TargetKind::command;
    std::vector<int> cpus;  // empty: wherever the threads run
    bool leaves_out_children = false;
    std::uint32_t sampling_hz = 0;  // of each hardware event, in a profile
};

class TargetSource final : public Source {
  public:
    TargetSource(PerfEvent &perf, std::span<const GroupPlan> plans, Scope scope);

    const Scope &scope() const { return scope_; }
    std::size_t descriptors_per_target() const;
    std::size_t descriptors() const override { return targets_.size() * descriptors_per_target(); }

    // Opens everything, switched off, for a thread and its future descendants, or with -1 for whole CPUs.
    // A command's first group is armed to start on exec.
    void add_target(pid_t tid);
    std::size_t targets() const { return targets_.size(); }
    // Closes all but the first ones. Only before the first read.
    void keep_targets(std::size_t count);
    // Of the targets from that one on. False for as long as a descendant has only a part of a group.
    bool is_readable_from(std::size_t first) const;
    // Whether an armed command has yet to exec.
    bool awaits_exec() const;
    // Of the first group on one CPU: each event's place in the group, and its descriptor.
    std::vector<std::pair<std::size_t, int>> sampling_events(int cpu) const;

    void start() override;
    void stop() override { set_clocks_enabled(false); }
    void begin_turn(std::size_t group) override;
    void end_turn(std::size_t group) override { set_group_enabled(group, false); }
    // For a collector: the hardware events of whole CPUs are off where it yields.
    void set_room(const std::vector<int> &cpus, const CounterRoom &room) override;
    // Opens the counters of a whole CPU again that the kernel has dropped.
    Snapshot read(const ReadRequest &request) override;
    // The whole CPUs that reads have found to be, or have been, offline.
    std::vector<int> cpus_with_outages() const;

  private:
    using Readings = std::vector<CounterReading>;
    // A thread's enabled time includes its time on other CPUs and kinds of core. This has its time on one
    // CPU.
    struct Reference {
        int cpu;
        KernelGroup clock;
    };
    struct OpenGroup {
        std::vector<Reference> references;
        std::vector<std::optional<KernelGroup>> kernel_groups;  // none on a CPU of another kind
    };
    // One thread on one CPU; or either, without the other.
    struct PerCpu {
        int cpu;
        std::optional<KernelGroup> clock;
        std::vector<OpenGroup> groups;  // none while a whole CPU is offline
        // Of a whole CPU: how often the kernel has dropped its counters, and what those had counted.
        std::uint32_t outages = 0;
        Readings earlier;
    };
    struct Target {
        std::optional<KernelGroup> clock;
        std::vector<PerCpu> per_cpu;
    };

    bool has_clocks() const;
    bool has_cpu_clocks() const { return has_clocks() && !scope_.cpus.empty(); }
    std::vector<int> open_cpus() const { return scope_.cpus.empty() ? std::vector{-1} : scope_.cpus; }
    std::vector<int> reference_cpus(const GroupPlan &plan, int open_cpu) const;
    PerCpu open_on_cpu(KernelGroup::Place place);
    void set_clocks_enabled(bool enabled);
    void switch_on_cpu(PerCpu &on_cpu, std::size_t index, bool enabled) const;
    void set_group_enabled(std::size_t group, bool enabled);
    void read_group(const PerCpu &on_cpu, std::uint32_t index, Readings &readings,
                    const RetryPause &pause) const;
    // Gives the time of that CPU's clock.
    std::uint64_t read_on_cpu(const PerCpu &on_cpu, Readings &readings, const RetryPause &pause) const;
    void read_whole_cpu(PerCpu &on_cpu, Readings &readings);
    void note_outage(PerCpu &on_cpu, std::size_t first) const;
    void reopen_whole_cpu(PerCpu &on_cpu);

    PerfEvent &perf_;
    const std::span<const GroupPlan> plans_;
    const Scope scope_;
    bool is_armed_;  // the kernel begins the first turn
    std::vector<Target> targets_;
    std::optional<std::size_t> enabled_group_;
    CounterRoom room_;
    Snapshot latest_;
};

}  // namespace hwtally::daemon
