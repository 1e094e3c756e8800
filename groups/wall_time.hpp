// For how long any of several threads, or ranks, was inside a region.
#pragma once

#include <cstdint>
#include <vector>

namespace hwtally {

struct Interval {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    std::uint64_t length() const { return end > begin ? end - begin : 0; }
    bool operator==(const Interval &) const = default;
};

// What is known of one of them. All times are of one clock, in any unit.
struct ThreadTimes {
    Interval span;  // from its first start to its last stop
    std::uint64_t inside = 0;
    std::uint64_t on_cpu = 0;  // a part of that; 0 if it is not known
    int pinned_cpu = -1;
    // Ascending: all its calls, or the first to start in each period of 2^shift, or none.
    std::vector<Interval> calls = {};
    unsigned shift = 0;
    // Where the calls are not all: whether it was inside at each (grid_first + i) << grid_shift.
    std::vector<bool> grid = {};
    std::uint64_t grid_first = 0;
    unsigned grid_shift = 0;
};

// When any of them was inside.
struct ActiveTimes {
    std::vector<Interval> periods;  // ascending, and apart
    bool is_exact = true;           // else they had calls in each period, but pauses too

    // Joins periods that overlap, and beyond a few dozen those that are nearest.
    void add(const ActiveTimes &other);
    static ActiveTimes of(const ThreadTimes &thread);
    bool operator==(const ActiveTimes &) const = default;
};

// Exact if all calls are known. Else it is estimated: from the grids, or where those have few points from the
// calls that were kept. With spans alone, it is what is certain from them and from the CPU time. cpus is 0 if
// not known.
std::uint64_t wall_time(std::vector<ThreadTimes> threads, std::size_t cpus = 0);

}  // namespace hwtally
