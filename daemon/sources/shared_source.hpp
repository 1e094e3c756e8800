// One measurement's use of the counters outside the cores: those that see its CPUs, each once.
#pragma once

#include <set>

#include "daemon/sources/source.hpp"

namespace hwtally::daemon {

class SharedSource final : public Source {
  public:
    SharedSource(const SourceContext &context, std::span<const GroupPlan> plans, const std::vector<int> &cpus,
                 Turns turns);

    std::size_t descriptors() const override;
    void begin_turn(std::size_t group) override;
    void end_turn(std::size_t group) override;
    Snapshot read(const ReadRequest &request) override;

    void open() override;
    void start() override;
    // Takes some milliseconds to measure what the counters count without the target.
    void estimate_overruns(std::span<const std::chrono::nanoseconds> overruns, Snapshot &last) override;
    void release() override;

    void set_room(const std::vector<int> &cpus, const CounterRoom &room) override;
    bool is_yielding() const override { return is_yielding_; }
    void plan_visits(std::size_t next, CpuTasks &tasks) override;

  private:
    // One group's use of one counter.
    struct Use : SharedPart {
        int cpu = -1;  // the first of the measurement's that it sees
        CounterReading::State state = CounterReading::State::open;
        std::shared_ptr<SharedCounter> counter;
        std::shared_ptr<SharedCounter::Watch> watch;  // of energy, which takes no turns
        SharedSample earlier_turns;
        std::optional<SharedSample> turn_began;
        std::optional<CounterReading> visited;  // ahead of the next read

        void begin();
        SharedSample sample() const;
        CounterReading read() const;
    };

    void set_cpus(const std::vector<int> &cpus);
    bool has_energy() const;
    void fit_room(std::size_t group, const CounterRoom &room);

    const SourceContext context_;
    const Turns turns_;
    std::vector<Use> uses_;
    std::vector<int> cpus_;
    std::optional<CounterRoom> room_;          // of a job
    std::set<EventPart::Unit> crowded_units_;  // whose events take turns in a job
    bool is_yielding_ = false;
};

}  // namespace hwtally::daemon
