// The parts of a calibration. Each asks the probes, and adds to findings that hold at least the CPUs, their
// cores and their NUMA domains.
#pragma once

#include "kernels/calibration/pairs.hpp"

namespace hwtally::calibration {

// Levels, sizes and latencies, the line size and the TLBs, as the first CPU has them. It takes no hints.
void find_caches(CacheProbes &probes, Findings &findings);

// The others need the caches.
void find_sharing(CacheProbes &probes, const PairChoice &choice, Findings &findings);
void find_memory_contention(StreamProbes &probes, const PairChoice &choice, Findings &findings);
void find_ceilings(StreamProbes &probes, Findings &findings);
// Fills in the layers of a transport that has its name, and adds it.
void find_message_costs(MessageProbes &probes, Transport transport, const Cpus &ends,
                        const PairChoice &choice, Findings &findings);

// What each of the CPUs must walk for its data to come from main memory.
std::uint64_t memory_thread_bytes(const Findings &findings, const Cpus &cpus);
// 1, 2, 3, 4, 6, 8, 12 and so on, and the last.
std::vector<int> rising_counts(std::size_t last);
std::vector<std::uint64_t> message_sizes();

// What the ceilings are the best of.
struct CeilingTrial {
    std::string level;
    std::vector<std::string> kernels;
    std::uint64_t thread_bytes;
    std::size_t refinements = 0;  // further measurements, of prefetches and page sizes
};
std::vector<CeilingTrial> ceiling_trials(const Findings &findings, const Cpus &cpus);
// With no more than scope and CPUs: a core, a NUMA domain and the node.
std::vector<Ceiling> ceiling_scopes(const Findings &findings);
// Those of caches that were measured with more data than the cache holds, by a size that was wrong.
void drop_misplaced_bandwidths(Findings &findings);
constexpr std::uint64_t peak_flops_bytes = 8192;

}  // namespace hwtally::calibration
