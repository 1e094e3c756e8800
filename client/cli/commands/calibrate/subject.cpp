#include "client/cli/commands/calibrate/subject.hpp"

#include <map>

#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/result/calibration_record.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/calibration/groups.hpp"

namespace hwtally::cli {
namespace {

using calibration::Cpus;
using calibration::Groups;
using calibration::restricted;

Groups cpus_grouped_by(const Topology &topology, int hwtally_cpu::*key) {
    std::map<int, Cpus> by_key;
    for (const hwtally_cpu *cpu : topology.cpus()) by_key[cpu->*key].push_back(cpu->number);
    Groups groups;
    for (const auto &entry : by_key) groups.push_back(distinct(entry.second));
    std::ranges::sort(groups);
    return groups;
}

Groups groups_of_cache(const hwtally_cache &cache) {
    Groups groups;
    for (const auto &list : std::span(cache.groups, cache.group_count))
        groups.push_back(distinct(numbers(list)));
    return groups;
}

}  // namespace

CalibrationSubject::CalibrationSubject(const Topology &topology, const std::optional<std::string> &expression,
                                       bool is_real) {
    Cpus &cpus = nominal.cpus =
        expression ? distinct(resolve_cpus(*expression, topology)) : numbers(topology.machine().allowed);
    if (const Cpus runnable = affinity_of(0); is_real && !runnable.empty())
        std::erase_if(cpus, [&](int cpu) { return !std::ranges::binary_search(runnable, cpu); });
    if (cpus.empty())
        throw Error(Fault::usage, "this process may run on none of those CPUs",
                    "see 'hwtally topology', or add --dry-run");
    int kind = topology.cpu(cpus.front()).kind;
    for (const int cpu : cpus) kind = std::min(kind, topology.cpu(cpu).kind);
    if (!expression && std::erase_if(cpus, [&](int cpu) { return topology.cpu(cpu).kind != kind; }) > 0)
        nominal.notes.push_back(under_part(
            "CPUs", formatted("there are several kinds, and this covers K{}; -c chooses another", kind)));

    for (const auto key : {&hwtally_cpu::core, &hwtally_cpu::numa_node, &hwtally_cpu::die,
                           &hwtally_cpu::socket, &hwtally_cpu::kind})
        hints.push_back(cpus_grouped_by(topology, key));
    nominal.cores = restricted(hints[0], cpus);
    nominal.domains = restricted(hints[1], cpus);
    for (const hwtally_cache *cache : data_caches(topology, cpus.front())) {
        hints.push_back(groups_of_cache(*cache));
        nominal.caches.push_back({cache->level, cache->size_bytes});
        nominal.sharing.push_back({cache->level, restricted(hints.back(), cpus)});
    }
}

}  // namespace hwtally::cli
