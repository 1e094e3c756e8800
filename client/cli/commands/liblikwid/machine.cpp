// The CPU and the topology, in the terms of LIKWID's structs.
#include <sys/utsname.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <set>

#include "client/cli/commands/liblikwid/requests.hpp"
#include "client/cli/measure/placement/likwid_cpu_lists.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "common/os/cpu_info.hpp"
#include "common/text/text.hpp"
#include "groups/likwid_cpus.hpp"

namespace hwtally::cli::liblikwid {
namespace {

// By their bits in featureFlags: the kernel's name, and LIKWID's. "-" is one of 32-bit Arm.
constexpr std::string_view feature_names =
    "pni=SSE3 mmx=MMX sse=SSE sse2=SSE2 monitor=MONITOR acpi=ACPI rdtscp=RDTSCP vmx=VMX est=EIST tm=TM "
    "tm2=TM2 "
    "aes=AES rdrand=RDRAND ssse3=SSSE sse4_1=SSE4.1 sse4_2=SSE4.2 sse4a=SSE4a avx=AVX fma=FMA avx2=AVX2 "
    "rtm=RTM "
    "hle=HLE ht=HTT rdseed=RDSEED avx512f=AVX512 - - - - - - - fp=FP asimd=ASIMD asimdrdm=ASIMDRDM "
    "pmull=PMULL "
    "sve=SVE";

std::pair<std::string, std::uint64_t> features_of(const std::vector<std::string_view> &flags) {
    std::string text;
    std::uint64_t bits = 0, bit = 1;
    for (const std::string_view entry : words(feature_names)) {
        const auto names = split(entry, '=');
        if (std::ranges::count(flags, names.front()) != 0) {
            text += std::string(names.back()) + " ";
            bits |= bit;
        }
        bit <<= 1;
    }
    return {text, bits};
}

// The version, the general counters, their width and the fixed ones. Only Intel tells them.
void add_pmu_facts(bool is_intel, Message &reply) {
    unsigned general = 0, fixed = 0;
#if defined(__x86_64__)
    unsigned unused = 0;
    if (is_intel) __get_cpuid(0xa, &general, &unused, &unused, &fixed);
#endif
    reply.add(general & 0xff, general >> 8 & 0xff, general >> 16 & 0xff, is_intel ? fixed & 0x1f : 0);
}

void add_threads_and_caches(const Topology &topology, Message &reply) {
    const hwtally_machine &machine = topology.machine();
    std::vector<const hwtally_cpu *> cpus = topology.cpus();
    std::ranges::sort(cpus, {}, &hwtally_cpu::number);
    const auto caches = data_caches(topology, cpus.front()->number);
    reply.add(cpus.size(), machine.allowed.count, machine.sockets, machine.dies,
              machine.cores / std::max<std::size_t>(machine.sockets, 1),
              std::ranges::max(cpus, {}, &hwtally_cpu::thread)->thread + 1, caches.size());
    for (const hwtally_cpu *cpu : cpus) {
        reply.add(cpu->thread, cpu->core, cpu->socket_id >= 0 ? cpu->socket_id : cpu->socket, cpu->number,
                  cpu->die, cpu->allowed);
    }
    for (const hwtally_cache *cache : caches) {
        reply.add(cache->level, cache->type == HWTALLY_CACHE_UNIFIED, cache->associativity, cache->sets,
                  cache->line_bytes, cache->size_bytes, cache->groups[0].count, cache->inclusive > 0);
    }
}

void add_numa_nodes(const Topology &topology, Message &reply) {
    const auto nodes = topology.numa_nodes();
    reply.add(nodes.size());
    for (const hwtally_numa_node *node : nodes) {
        const std::size_t distances = node->distances == nullptr ? 0 : nodes.size();
        reply.add(node->number, node->memory_bytes / 1024, numbers(node->cpus), distances);
        for (const std::uint64_t distance : std::span(node->distances, distances)) reply.add(distance);
    }
}

void add_domains(const Topology &topology, Message &reply) {
    constexpr std::string_view letters = "NSDCM";
    std::vector<const hwtally_domain *> domains = topology.domains();
    const auto rank = [&](const hwtally_domain *domain) { return letters.find(domain->name[0]); };
    std::erase_if(domains, [&](const auto *domain) { return rank(domain) == std::string_view::npos; });
    std::ranges::stable_sort(domains, {}, rank);
    reply.add(domains.size());
    for (const hwtally_domain *domain : domains) {
        std::set<int> cores;
        for (const int cpu : numbers(domain->allowed)) cores.insert(topology.cpu(cpu).core);
        reply.add(domain->name, cores.size(), numbers(domain->allowed));
    }
}

}  // namespace

void describe_cpu(Call &call) {
    const std::string info = first_cpu_info(), id = cpu_id_of(info);
    const auto field = [&](std::string_view of_x86, std::string_view of_arm) {
        return proc_field(info, id.starts_with("Arm") ? of_arm : of_x86);
    };
    const auto number = [](std::string_view text) { return parse_unsigned(text, 0).value_or(0); };
    const auto flags = words(field("flags", "Features"));
    const auto [features, bits] = features_of(flags);
    const bool is_intel = id.starts_with("GenuineIntel");
    const bool has_uncore = std::ranges::any_of(
        names_in("/sys/bus/event_source/devices"),
        [](const auto &pmu) { return pmu.starts_with("uncore_") || pmu.starts_with("amd_df"); });
    const Topology topology;
    utsname system{};
    uname(&system);
    call.reply.add(number(field("cpu family", "CPU architecture")), number(field("model", "CPU variant")),
                   number(field("stepping", "CPU revision")), number(proc_field(info, "CPU implementer")),
                   number(proc_field(info, "CPU part")), topology.machine().clock_mhz * 1e6,
                   std::ranges::count(flags, "ida") + std::ranges::count(flags, "cpb") != 0,
                   topology.cpu_name(), likwid_cpu_with_id(id).title, likwid_cpu_with_id(id).short_name,
                   features, is_intel, system.machine, has_uncore, bits);
    add_pmu_facts(is_intel, call.reply);
}

void describe_topology(Call &call) {
    const Topology topology({}, HWTALLY_TOPOLOGY_VISIT_CPUS);
    add_threads_and_caches(topology, call.reply);
    add_numa_nodes(topology, call.reply);
    add_domains(topology, call.reply);
}

void resolve_expression(Call &call) {
    call.reply.add(likwid::resolve_list(call.request.text(), true));
}

}  // namespace hwtally::cli::liblikwid
