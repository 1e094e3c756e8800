// Empties the page cache and the CPU caches, without any privilege: by needing the room.
#pragma once

#include <string>
#include <vector>

#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/terminal/progress.hpp"

namespace hwtally::cli {

struct NumaNodeSweep {
    std::uint64_t cache_before_bytes;
    std::uint64_t cache_after_bytes;
    std::uint64_t filled_bytes;
    std::string limit;  // what kept it from going on; empty if the cache is gone
};

// Fills a NUMA node with memory of its own, up to most_bytes and as far as is safe, and frees it again.
NumaNodeSweep sweep_numa_node(const Topology &topology, int numa_node, std::uint64_t most_bytes,
                              Progress &progress);

// How much each of those CPUs must read to replace all that their caches hold.
std::uint64_t cache_sweep_bytes(const Topology &topology, const std::vector<int> &cpus);
// Leaves those CPUs' caches with unmodified lines that nobody needs.
void sweep_caches(const std::vector<int> &cpus, std::uint64_t bytes_per_cpu);

std::vector<int> allowed_cpus_of_numa_node(const Topology &topology, int numa_node);

}  // namespace hwtally::cli
