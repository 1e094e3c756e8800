// The counters that follow a job's cgroup, on each of its CPUs. Only the group whose turn it is takes up the
// cores' counters; software events count all the time.
#pragma once

#include "daemon/sources/source.hpp"

namespace hwtally::daemon {

class CgroupSource final : public Source {
  public:
    // cgroup is its open folder, which must outlast this object.
    CgroupSource(PerfEvent &perf, std::span<const GroupPlan> plans, int cgroup);

    std::size_t descriptors() const override;
    void set_room(const std::vector<int> &cpus, const CounterRoom &room) override;
    bool is_yielding() const override { return is_yielding_; }
    void begin_turn(std::size_t group) override;
    // Ahead of a turn's last read: a counter that is off is read without interrupting its CPU.
    void end_turn(std::size_t group) override;
    Snapshot read(const ReadRequest &request) override;
    void plan_visits(std::size_t next, CpuTasks &tasks) override;

  private:
    struct Packed {
        const PackedGroup &plan;
        KernelGroup counters;
        KernelGroup::Values last;
        bool is_on = false;
        bool is_waiting = false;  // for its turn, or for a session to end
    };
    // The job on one CPU.
    struct PerCpu {
        KernelGroup clock;
        std::vector<std::vector<Packed>> groups;
        bool is_held = false;
        bool has_live_clock = false;
        bool is_yielding = false;
        // By a visit, ahead of the calls that would do it.
        bool is_read = false, has_next_turn = false;
    };

    // One for each event of each group, at places that the CPU keeps if it leaves the job and comes back.
    std::span<CounterReading> totals_of(int cpu);
    PerCpu open_on_cpu(int cpu);
    void catch_up(int cpu, PerCpu &on_cpu) const;
    void end_turn_on_cpu(int cpu, PerCpu &on_cpu, std::size_t group) const;
    static void arrange_on_cpu(PerCpu &on_cpu, std::size_t group, bool is_yielded);
    void read_cpu(int cpu, PerCpu &on_cpu, std::uint64_t clock_ns);
    void read_group(PerCpu &on_cpu, std::size_t group, std::uint64_t busy_ns,
                    std::span<CounterReading> totals) const;

    PerfEvent &perf_;
    const std::span<const GroupPlan> plans_;
    const int cgroup_;
    std::size_t events_ = 0;
    std::vector<int> cpus_;
    CounterRoom room_;
    std::size_t group_ = 0;
    std::map<int, PerCpu> per_cpu_;
    std::map<int, std::size_t> first_places_;
    Snapshot totals_;
    bool is_yielding_ = false;
};

}  // namespace hwtally::daemon
