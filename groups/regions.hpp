// What markers have counted: regions, thread by thread and in total.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "groups/evaluation.hpp"
#include "groups/wall_time.hpp"

namespace hwtally {

struct ThreadId {
    int pid = 0;
    int tid = 0;  // 0 for all threads of the process

    auto operator<=>(const ThreadId &) const = default;
};

// What a program says that it did, where no counter tells.
struct DeclaredWork {
    double dp_flops = 0;
    double sp_flops = 0;
    double bytes = 0;

    void operator+=(const DeclaredWork &other) {
        dp_flops += other.dp_flops;
        sp_flops += other.sp_flops;
        bytes += other.bytes;
    }
};

struct ThreadRegion {
    ThreadId id;
    int pinned_cpu = -1;
    std::uint64_t calls = 0;
    std::uint64_t exclusive_ns = 0;  // while no region that was started later was open
    Row row;
    std::uint64_t sockets = 0;  // a bit for each on which it could run, where there are shared events
    bool has_sockets = false;   // it was the one to read their shared events
    DeclaredWork declared;
    bool had_turn = true;  // else it was in the region only in the turns of other groups
};

struct Region {
    // Of shared events at one time, summed over a run's regions.
    static constexpr std::size_t most_readers = 4096;

    std::string name;
    bool covers_process = false;
    std::optional<std::size_t> parent;  // its place in the list; following parents never leads in a circle
    bool has_other_parents = false;
    std::vector<ThreadRegion> threads;
    std::set<std::size_t> shared_events;
    std::uint64_t wall_ns = 0;     // in which any thread was inside
    std::optional<Interval> span;  // from the first start to the last stop, in ns of its host's clock
    ActiveTimes active;            // in ns since the run's start; only with a timeline

    std::uint64_t calls() const;
    // Counts are summed, shared ones once for each socket; the time is the wall time.
    Row total() const;
    std::uint64_t exclusive_ns() const;
    // How many worked side by side.
    std::size_t threads_at_once() const;
    // By how much the longest thread exceeds the mean, as a share of the mean; none for one thread.
    std::optional<double> imbalance() const;
};

// For how long the row's threads ran, by the times of their own counters; 0 if they have none.
double cpu_time_ns(const Row &row, const std::vector<EventMeaning> &meanings);

// What the markers add to one group's result.
struct MarkedGroup {
    static constexpr std::size_t cost_pairs = 8;
    static constexpr double largest_trusted_share = 0.05;

    std::vector<Region> regions;  // in the order of first use
    // Of cost_pairs empty regions, of one thread and of the whole process.
    std::optional<Row> thread_cost;
    std::optional<Row> process_cost;
    std::size_t host_cpus = 0;  // 0 if not known
    // Set if the group's total comes from the markers' counters, and covers just these.
    std::optional<std::vector<ThreadId>> total_covers;

    // Whether a pair of markers takes more than the largest trusted share of the region's mean call.
    bool is_too_short(const Region &region) const;
};

}  // namespace hwtally
