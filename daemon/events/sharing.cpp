#include "daemon/events/sharing.hpp"

#include <algorithm>
#include <set>

#include "common/text/text.hpp"
#include "daemon/events/cpu_library.hpp"

namespace hwtally::daemon {
namespace {

struct Domain {
    std::string kind;
    std::vector<int> cpus;
};

// The kernel names one CPU of each domain, but not what a domain is: the largest that has no other of them.
Domain domain_of(int home, const std::vector<int> &cpumask, const Node &node) {
    constexpr std::pair<std::string_view, std::string_view> kinds[] = {
        {"socket", "topology/core_siblings_list"},
        {"L3 cache", "cache/index3/shared_cpu_list"},
        {"die", "topology/die_cpus_list"},
        {"core", "topology/thread_siblings_list"},
        {"cluster", "topology/cluster_cpus_list"}};
    Domain largest;
    for (const auto &[kind, file] : kinds) {
        const auto cpus = node.cpus_around(home, file);
        const auto homes =
            std::ranges::count_if(cpumask, [&](int cpu) { return std::ranges::binary_search(cpus, cpu); });
        if (homes == 1 && cpus.size() > largest.cpus.size()) largest = {std::string(kind), cpus};
        if (largest.kind == "socket") break;
    }
    return largest.cpus.empty() ? Domain{"CPU", {home}} : largest;
}

// Some kernels list a socket's counters several times, and their sum would be a multiple of the truth: for
// each chiplet of an AMD CPU in Linux 6.10 and 6.11, and for each CPU under intel_rapl in 7.0. Only Cascade
// Lake-AP has a meter on each die, and only the first Zen a fabric.
bool has_one_set_per_socket(const std::string &pmu, const Node &node) {
    if (pmu == "power") return !node.cpu_id().starts_with("GenuineIntel-6-55-");
    return (pmu == "amd_df" || pmu.starts_with("amd_umc")) &&
           cpu_id_matches(node.cpu_id(), "AuthenticAMD-(2[5-9]|[3-9][0-9])-.*", pmu);
}

void keep_one_home_per_socket(std::vector<Pmu> &instances, const Node &node) {
    std::set<int> homes, covered;
    for (Pmu &pmu : instances) {
        for (const int cpu : pmu.cpumask) {
            if (covered.contains(cpu)) continue;
            homes.insert(cpu);
            std::ranges::copy(node.cpus_of_socket(cpu), std::inserter(covered, covered.end()));
        }
        std::erase_if(pmu.cpumask, [&](int cpu) { return !homes.contains(cpu); });
    }
}

// One socket has the meter of the whole machine, and the others read 0. Nothing tells which.
bool is_platform_energy(const Event &event) {
    constexpr std::uint64_t energy_psys = 5;
    return event.pmu == "power" && event.encoding.config[0] == energy_psys;
}

// Arm's driver gives a mesh a CPU of the NUMA domain that the firmware names for it, and else the first CPU.
// So a socket without any tells that the meshes' CPUs mean nothing.
bool meshes_have_sockets(const Processor &processor) {
    std::set<int> covered;
    for (const Pmu &mesh : processor.pmus.instances("arm_cmn")) {
        std::ranges::copy(processor.node.cpus_of_socket(mesh.cpumask.front()),
                          std::inserter(covered, covered.end()));
    }
    return std::ranges::includes(covered, processor.node.online_cpus());
}

Domain domain_seen_from(int home, const Pmu &pmu, const Event &event, const Processor &processor) {
    const Node &node = processor.node;
    if (is_platform_energy(event) || (pmu.name.starts_with("arm_cmn") && !meshes_have_sockets(processor)))
        return {"node", node.online_cpus()};
    if (pmu.cpus.empty()) return domain_of(home, pmu.cpumask, node);
    // Unlike a socket's list, the PMU's has offline CPUs too.
    std::vector<int> online;
    std::ranges::set_intersection(pmu.cpus, node.online_cpus(), std::back_inserter(online));
    return {online == node.cpus_of_socket(home) ? "socket" : "cluster", pmu.cpus};
}

// Such counters can't tell the modes apart.
void begin_sharing(Event &event) {
    event.encoding.user = event.encoding.kernel = true;
    event.shared_by = "socket";
    if (!event.modes_are_chosen) return;
    event.obstacle = Error(Fault::unsupported, "a counter outside the cores does not count by mode",
                           "leave the modifier out");
}

}  // namespace

void share_over_instances(Event &event, const std::vector<Pmu> &instances, const Processor &processor) {
    begin_sharing(event);
    if (processor.is_hypothetical) {
        event.shared_by = "socket or cache";
        return;
    }
    std::vector<Pmu> distinct = instances;
    if (has_one_set_per_socket(event.pmu, processor.node)) keep_one_home_per_socket(distinct, processor.node);
    for (const Pmu &pmu : distinct) {
        Encoding encoding = event.encoding;
        encoding.type = pmu.type;
        event.source = pmu.source;
        for (const int home : pmu.cpumask) {
            Domain domain = domain_seen_from(home, pmu, event, processor);
            event.shared_by = domain.kind;
            event.parts.push_back({pmu.name, encoding, std::move(domain.cpus), home});
        }
    }
}

bool is_northbridge_event(const Encoding &encoding, const CpuType &type) {
    constexpr std::uint64_t northbridge_codes = 0xe0;
    return type.has_northbridge_events && encoding.type == PERF_TYPE_RAW &&
           (encoding.config[0] & northbridge_codes) == northbridge_codes;
}

void share_over_northbridges(Event &event, const Processor &processor) {
    begin_sharing(event);
    if (processor.is_hypothetical) return;
    for (const int cpu : processor.node.online_cpus()) {
        if (std::ranges::any_of(event.parts,
                                [&](const auto &part) { return std::ranges::binary_search(part.cpus, cpu); }))
            continue;
        auto cpus = processor.node.cpus_around(cpu, "topology/die_cpus_list");
        if (cpus.empty()) cpus = processor.node.cpus_of_socket(cpu);
        event.parts.push_back({event.pmu, event.encoding, cpus, cpu});
    }
}

}  // namespace hwtally::daemon
