#include "client/cli/commands/sweep/sweeper.hpp"

#include <algorithm>

#include "client/cli/measure/process/interruption.hpp"
#include "common/text/format.hpp"
#include "kernels/catalog.hpp"
#include "kernels/memory_room.hpp"
#include "kernels/workloads/benchmark.hpp"

namespace hwtally::cli {
namespace {

using kernels::Room;

constexpr std::uint64_t mebibyte = 1 << 20;

kernels::NumaNodeMemory memory_of(int numa_node) {
    if (const auto memory = kernels::numa_node_memory(numa_node)) return *memory;
    throw Error(Fault::unsupported, formatted("can't read how much memory NUMA node {} has", numa_node),
                "mount /sys");
}

// Asked anew before each step, since others take memory too.
Room safe_room(const kernels::NumaNodeMemory &memory, std::uint64_t filled_bytes) {
    const auto less = [](std::uint64_t bytes, std::uint64_t reserve) {
        return bytes - std::min(bytes, reserve);
    };
    const Room on_numa_node{
        less(memory.free_bytes + memory.page_cache_bytes, 128 * mebibyte + memory.total_bytes / 50),
        "the reserve for the kernel and for other programs"};
    Room all = kernels::memory_room();
    all.bytes = less(all.bytes, 16 * mebibyte + filled_bytes / 100);
    return all.bytes < on_numa_node.bytes ? all : on_numa_node;
}

}  // namespace

NumaNodeSweep sweep_numa_node(const Topology &topology, int numa_node, std::uint64_t most_bytes,
                              Progress &progress) {
    std::vector<int> cpus = allowed_cpus_of_numa_node(topology, numa_node);
    kernels::Team team(cpus.empty() ? numbers(topology.machine().allowed) : cpus);
    const std::uint64_t swapped_before = kernels::pages_swapped_out();
    const std::size_t page = kernels::page_bytes(kernels::Pages::small);
    NumaNodeSweep result{memory_of(numa_node).page_cache_bytes};
    std::deque<kernels::Buffer> filler;
    for (auto memory = memory_of(numa_node); memory.page_cache_bytes > mebibyte;
         memory = memory_of(numa_node)) {
        Room room = safe_room(memory, result.filled_bytes);
        if (most_bytes - result.filled_bytes < room.bytes) room = {most_bytes - result.filled_bytes, "--max"};
        if (kernels::pages_swapped_out() > swapped_before) room = {0, "the kernel's starting to swap"};
        if (Interruption::flag()) room = {0, "an interruption"};
        if (room.bytes < mebibyte) {
            result.limit = room.limit;
            break;
        }
        const auto filled = static_cast<double>(result.filled_bytes);
        progress.show(formatted("sweeping NUMA node {}", numa_node),
                      filled / (filled + static_cast<double>(room.bytes)));

        const std::size_t pages = std::clamp(room.bytes / 4, mebibyte, 64 * mebibyte * team.size()) / page;
        const kernels::Buffer &step = filler.emplace_back(pages * page, kernels::Pages::usual);
        kernels::place_on_numa_node(step.data(), step.size(), numa_node, true);
        team.run([&](std::size_t thread) {
            for (std::size_t i = pages * thread / team.size(); i < pages * (thread + 1) / team.size(); ++i)
                step.data()[i * page] = std::byte{1};
        });
        result.filled_bytes += step.size();
    }
    result.cache_after_bytes = memory_of(numa_node).page_cache_bytes;
    return result;
}

std::uint64_t cache_sweep_bytes(const Topology &topology, const std::vector<int> &cpus) {
    std::map<int, std::uint64_t> shares;
    for (const auto *cache : topology.caches()) {
        for (std::size_t i = 0; i < cache->group_count; ++i) {
            std::vector<int> sharing = numbers(cache->groups[i]);
            std::erase_if(sharing, [&](int cpu) { return std::ranges::count(cpus, cpu) == 0; });
            for (const int cpu : sharing) shares[cpu] += cache->size_bytes / sharing.size();
        }
    }
    std::uint64_t largest = 0;
    for (const auto &[cpu, share] : shares) largest = std::max(largest, share);
    // No cache replaces strictly the oldest line.
    return largest > 0 ? 3 * largest : 64 * mebibyte;
}

void sweep_caches(const std::vector<int> &cpus, std::uint64_t bytes_per_cpu) {
    kernels::Benchmark(kernels::widest_variant("load"), {{cpus, bytes_per_cpu * cpus.size()}}).run(2);
}

std::vector<int> allowed_cpus_of_numa_node(const Topology &topology, int numa_node) {
    std::vector<int> cpus = numbers(topology.machine().allowed);
    std::erase_if(cpus, [&](int cpu) { return topology.cpu(cpu).numa_node != numa_node; });
    return cpus;
}

}  // namespace hwtally::cli
