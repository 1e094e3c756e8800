#include <fcntl.h>

#include <algorithm>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/sweep/sweeper.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/forms.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"
#include "kernels/memory_room.hpp"

namespace hwtally::cli {
namespace {

std::vector<int> chosen_numa_nodes(const Topology &topology, const std::optional<std::string> &list) {
    const auto numa_nodes = topology.numa_nodes();
    std::vector<int> usable, chosen;
    for (const auto *numa_node : numa_nodes) {
        if (numa_node->allowed && numa_node->memory_type == nullptr &&
            kernels::numa_node_memory(numa_node->number))
            usable.push_back(numa_node->number);
    }
    if (!list) return usable;
    for (const auto part : split(*list, ',')) {
        const auto index = part.starts_with('M') ? parse_unsigned(part.substr(1)) : std::nullopt;
        const auto named = index && *index < numa_nodes.size() ? std::vector{numa_nodes[*index]->number}
                                                               : parse_range_list(part);
        const auto is_usable = [&](int numa_node) {
            return std::ranges::any_of(
                numa_nodes, [&](const auto *known) { return known->number == numa_node && known->allowed; });
        };
        if (!named || named->empty() || !std::ranges::all_of(*named, is_usable)) {
            throw Error(Fault::usage, in_quotes(part) + " is no NUMA node whose memory may be used",
                        "give -c numbers from " + range_list(usable) + ", or domains like M0");
        }
        chosen.insert(chosen.end(), named->begin(), named->end());
    }
    return distinct(chosen);
}

// Should memory run out all the same, it is this process that ends.
void volunteer_to_be_killed() {
    const Descriptor score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    [[maybe_unused]] const auto written = write(score.get(), "1000", 4);
}

}  // namespace

int run_sweep(const Arguments &arguments) {
    std::optional<std::string> numa_node_list, most;
    bool caches_only = false;
    OutputOptions destination;
    CommandLine line(
        "sweep",
        "Empties the page cache of NUMA nodes and then their CPUs' caches, within the job's memory limit.",
        "  hwtally sweep\n  hwtally sweep -c M1\n  hwtally sweep --caches-only");
    line.option("-c,--nodes", "LIST", numa_node_list,
                "NUMA node numbers, or domains like M0 (all that are allowed)");
    line.option("--max", "SIZE", most, "Take no more than this from a node");
    line.flag("--caches-only", caches_only, "Leave the page cache alone");
    destination.add_to(line);
    line.parse(arguments);
    const std::uint64_t most_bytes = most ? parse_size(*most) : UINT64_MAX;
    Output output(destination, STDOUT_FILENO);
    const Topology topology;
    const std::vector<int> numa_nodes = chosen_numa_nodes(topology, numa_node_list);

    volunteer_to_be_killed();
    Progress progress;
    Document records = Document::array();
    std::vector<std::string> warnings;
    for (const Interruption interruption; const int numa_node : numa_nodes) {
        NumaNodeSweep swept = sweep_numa_node(topology, numa_node, caches_only ? 0 : most_bytes, progress);
        if (caches_only) swept.limit = "--caches-only";

        const std::vector<int> cpus =
            Interruption::flag() ? std::vector<int>() : allowed_cpus_of_numa_node(topology, numa_node);
        std::uint64_t read_bytes = 0;
        if (!cpus.empty()) {
            const kernels::Room room = kernels::memory_room();
            const std::uint64_t wanted = cache_sweep_bytes(topology, cpus) * cpus.size();
            read_bytes = std::min(
                {wanted, room.bytes / 4 * 3, std::max<std::uint64_t>(most_bytes, 4096 * cpus.size())});
            if (read_bytes < wanted) {
                warnings.push_back(
                    formatted("the caches of {} may keep some data: clearing them takes {} of memory",
                              cpus_text(cpus), decimal_size(wanted)));
            }
            sweep_caches(cpus, read_bytes / cpus.size());
        }
        records.push_back({{"node", numa_node},
                           {"page_cache_before_bytes", swept.cache_before_bytes},
                           {"page_cache_after_bytes", swept.cache_after_bytes},
                           {"filled_bytes", swept.filled_bytes},
                           {"stopped_by", or_null(swept.limit)},
                           {"cpus", cpus},
                           {"read_bytes", read_bytes}});
    }
    progress.clear();
    write_measurement(output, new_document("sweep", {{"partial", Interruption::flag().load()},
                                                     {"warnings", warnings},
                                                     {"caches_only", caches_only},
                                                     {"nodes", records}}));
    return Interruption::exit_status();
}

}  // namespace hwtally::cli
