// How and where a result was measured.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hwtally::cli {

struct DaemonFacts {
    std::string socket;
    std::string version;
    std::uint32_t pid = 0;
    bool is_private = false;

    bool operator==(const DaemonFacts &) const = default;
};

// A cache and a core go by their first CPU.
struct CpuPlace {
    int cpu = 0;
    std::optional<int> socket, numa_node, last_level_cache, core;

    bool operator==(const CpuPlace &) const = default;
};

struct PlacedThread {
    int pid = 0, tid = 0;
    std::string name, role;
    std::optional<std::vector<int>> cpus;
    double cpu_time_s = 0;
    bool is_complete = false;  // else it may have run on after the last look

    bool operator==(const PlacedThread &) const = default;
};

// Where a pinned program's threads were to go, and where they went.
struct PlacementFacts {
    std::vector<int> cpus;
    std::string skip_mask, memory_policy;
    std::vector<int> memory_nodes;
    std::vector<PlacedThread> threads;
    std::uint64_t omitted_threads = 0;  // the shortest
    double omitted_s = 0;               // their CPU time
    std::uint64_t lost_reports = 0;
    std::vector<std::string> warnings;

    bool operator==(const PlacementFacts &) const = default;
};

// What was counted: a command that was started, a running process, everything on some CPUs, or a job.
enum class Mode { command, process, system, job };

// A text that is not known is empty.
struct Provenance {
    std::vector<std::string> command;
    Mode mode = Mode::command;
    std::optional<int> pid;
    std::vector<int> cpus;         // that were counted; empty for any
    std::vector<CpuPlace> places;  // of those; not looked up for a report in text or CSV
    std::string started;           // like "2026-01-31T12:00:00Z"
    std::string host, cpu_name, cpu_id, kernel;
    std::optional<std::string> job;
    std::optional<int> rank, rank_count;
    std::optional<int> omp_threads;  // OMP_NUM_THREADS, where hwtally was started
    std::optional<PlacementFacts> placement;
    std::string source;                 // of the counts, such as "perf_event and MSRs"
    std::optional<DaemonFacts> daemon;  // none for the kernel's accounting, and for the spool
    std::string version;

    bool operator==(const Provenance &) const = default;
};

}  // namespace hwtally::cli
