// What the kernel has accounted to a run. None of it needs perf_event.
#pragma once

#include <array>
#include <span>

#include "groups/gpu_usage.hpp"

namespace hwtally::cli {

struct ThreadTime {
    double cpu_s = 0;
    double wait_s = 0;  // for a CPU

    bool operator==(const ThreadTime &) const = default;
};

struct RunUsage {
    Value user_s, system_s;
    Value peak_rss_bytes;             // of the largest process
    Value read_bytes, written_bytes;  // by read, write and their kin, to anything
    Value cpu_wait_s;                 // ready to run, summed over the threads

    // Further evidence for the findings.
    std::optional<double> io_calls, page_faults;
    std::vector<int> cpus;           // that its busy threads could run on; in an MPI run, host after host
    std::optional<double> cpu_load;  // the share of their time in which anything ran on them
    // The busiest program's threads and processes when most were alive, the busiest first. In an MPI run,
    // those of the mean rank.
    std::vector<ThreadTime> threads;

    std::vector<GpuUsage> gpus;  // on which it has computed; in an MPI run, those of each rank

    // User and system time, unless over a twentieth of them is not known.
    std::optional<double> cpu_s() const;
    // Turns the figures into lower bounds, which cover at most that share.
    void cover_only(double share);
    bool operator==(const RunUsage &) const = default;
};

struct UsageFigure {
    const char *name, *label, *unit;
    Value RunUsage::*value;
};

inline constexpr std::array<UsageFigure, 6> usage_figures{{
    {"user_s", "User time", "s", &RunUsage::user_s},
    {"system_s", "System time", "s", &RunUsage::system_s},
    {"cpu_wait_s", "Waiting for a CPU", "s", &RunUsage::cpu_wait_s},
    {"peak_rss_bytes", "Peak memory of the largest process", "B", &RunUsage::peak_rss_bytes},
    {"read_bytes", "Read from files and pipes", "B", &RunUsage::read_bytes},
    {"written_bytes", "Written to files and pipes", "B", &RunUsage::written_bytes},
}};

RunUsage usage_of_mean_run(std::span<const RunUsage> runs);

struct Result;
// None if no rank has any.
std::optional<RunUsage> usage_of_ranks(std::span<const Result> ranks, std::size_t rank_count);

}  // namespace hwtally::cli
