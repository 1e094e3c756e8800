// Where counts come from. Sessions, jobs and markers all collect through this interface.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <span>

#include "daemon/policy/job_table.hpp"
#include "daemon/sources/kernel_group.hpp"
#include "daemon/sources/plan.hpp"
#include "daemon/sources/shared_counters.hpp"

namespace hwtally::daemon {

// One of the counters that add up to an event, and what it has counted since it was opened.
struct CounterReading {
    enum class State : std::uint8_t {
        open,
        waiting,   // closed, to make room for others
        withheld,  // closed, as it sees CPUs that the job does not hold
        unused,
    };

    std::uint32_t group = 0;
    std::uint32_t event = 0;
    int cpu = -1;  // whose row it adds to; -1 for the total alone
    State state = State::open;
    std::uint32_t outages = 0;  // reads that found it gone with its CPU
    std::uint32_t saturations = 0;
    std::uint64_t raw = 0;
    std::uint64_t running_ns = 0;
    std::uint64_t missed_ns = 0;  // the target ran, but the counter did not
    std::uint64_t unseen_ns = 0;  // the target ran on a kind of core that lacks the event
};

// A source at one moment. A counter keeps its place in all later ones, and an empty one is the start.
struct Snapshot {
    // A counter has run on for so long after the target's end, and counted about so much in that time.
    struct Overrun {
        std::uint64_t ns = 0;
        double estimate = 0;
    };

    std::vector<CounterReading> counters;
    std::map<std::size_t, Overrun> overruns;  // by place
    std::map<int, std::uint64_t> busy_ns;     // of a cgroup, on each CPU that is counted
    std::uint64_t on_cpu_ns = 0;              // of threads
    std::uint64_t elsewhere_ns = 0;

    bool is_open(std::size_t place) const {
        return place < counters.size() && counters[place].state == CounterReading::State::open;
    }
    // The counter at that place, less what it had counted at an earlier moment.
    CounterReading since(const Snapshot &before, std::size_t place) const;
};

// What a job may use at present.
struct CounterRoom {
    std::vector<int> held_cpus;
    bool yields_all_cpus = false;
    std::vector<int> yielded_cpus;   // sorted
    std::vector<EventPart> claimed;  // shared counters that sessions have open

    bool yields(int cpu) const { return yields_all_cpus || std::ranges::binary_search(yielded_cpus, cpu); }
    // A counter that a session has open too takes no further room.
    bool yields(const EventPart &part) const;
    bool operator==(const CounterRoom &) const = default;
};

struct ReadRequest {
    RetryPause pause;
    // Markers want only some shared counters, by their group and the CPU on which they are opened. Several
    // threads may make such reads at once.
    std::function<bool(std::size_t group, int home_cpu)> selects;
};

using CpuTasks = std::map<int, std::vector<std::function<void()>>>;

// Counts some of the events of some groups; its constructor opens nothing. Not thread-safe. The calls throw
// OpenFailure or Error.
class Source {
  public:
    Source() = default;
    Source(const Source &) = delete;
    virtual ~Source() = default;

    // For the quota: at most how many it will hold.
    virtual std::size_t descriptors() const = 0;
    virtual void begin_turn(std::size_t group) = 0;
    virtual void end_turn(std::size_t group) = 0;
    virtual Snapshot read(const ReadRequest &request) = 0;

    // For sessions and markers, which call these once each.
    virtual void open() {}
    virtual void start() {}  // before the first turn
    virtual void stop() {}   // after the last
    // Each group's turns have gone on for so long after the target's end. Notes that in the last snapshot.
    virtual void estimate_overruns(std::span<const std::chrono::nanoseconds>, Snapshot &) {}
    // After the last read: gives up hardware that is taken even while nothing is counted.
    virtual void release() {}

    // For jobs, which call neither open() nor start(): the next begin_turn() opens and closes counters to
    // suit. They read before each change.
    virtual void set_room(const std::vector<int> & /*cpus*/, const CounterRoom &) {}
    virtual bool is_yielding() const { return false; }
    // Ahead of a job's end_turn(), read() and begin_turn(next): adds what of that can be done on each CPU.
    // The tasks of different CPUs may run at once.
    virtual void plan_visits(std::size_t /*next*/, CpuTasks &) {}
};

// What the sources of a daemon have in common.
struct SourceContext {
    PerfEvent &perf;
    SharedCounters &shared;
    const JobTable &jobs;
};

// Whether a counter that could run all the time counts only in its group's turns.
enum class Turns { taken, ignored };

// All sources of one measurement. Those of its calls that a Source has too go to each, in order.
class Sources {
  public:
    // To the target's source, which may be null, it adds those that follow no target and so serve sessions,
    // jobs and markers alike. With no CPUs they see the whole node. The plans must outlast them.
    Sources(std::unique_ptr<Source> of_target, const SourceContext &context, std::span<const GroupPlan> plans,
            const std::vector<int> &cpus, Turns turns);

    const std::vector<std::unique_ptr<Source>> &all() const { return all_; }
    std::size_t descriptors() const;
    void begin_turn(std::size_t group) { call(&Source::begin_turn, group); }
    void end_turn(std::size_t group) { call(&Source::end_turn, group); }
    void open() { call(&Source::open); }
    void start() { call(&Source::start); }
    void stop() { call(&Source::stop); }
    void release() { call(&Source::release); }
    void set_room(const std::vector<int> &cpus, const CounterRoom &room) {
        call(&Source::set_room, cpus, room);
    }
    bool is_yielding() const { return std::ranges::any_of(all_, &Source::is_yielding); }
    void plan_visits(std::size_t next, CpuTasks &tasks) { call(&Source::plan_visits, next, std::ref(tasks)); }
    void close_last_first();

  private:
    void call(auto function, const auto &...arguments) {
        for (const auto &source : all_) std::invoke(function, *source, arguments...);
    }

    std::vector<std::unique_ptr<Source>> all_;
};

// For the rows of a shared event that none of its counters adds to.
Count counted_in_another_row(const Event &event);

}  // namespace hwtally::daemon
