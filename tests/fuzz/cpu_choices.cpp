// The input is a letter for the machine, and then a CPU expression or a workgroup of `bench`.
#include <algorithm>

#include "client/cli/commands/bench/choices.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/text/text.hpp"
#include "tests/fuzz/target.hpp"

namespace hwtally::fuzz {
namespace {

const cli::Topology &topology_of(unsigned char letter) {
    constexpr const char *regular = "pack:2 die:2 numa:1 l3:1 core:3 pu:2";
    static const std::array topologies{
        cli::Topology({regular}), cli::Topology({regular, "1-4,7,13"}),
        cli::Topology({source_path("tests/e2e/topologies/odd.xml")}, HWTALLY_TOPOLOGY_GPUS),
        cli::Topology({"pu:1"})};
    return topologies.at(letter % topologies.size());
}

void require_allowed(const std::vector<int> &cpus, const cli::Topology &topology) {
    const std::vector<int> allowed = cli::numbers(topology.machine().allowed);
    require(!cpus.empty() && std::ranges::includes(allowed, cli::distinct(cpus)),
            "only allowed CPUs are chosen");
}

void fuzz_cpu_expression(std::string_view input) {
    const cli::Topology &topology = topology_of(take<unsigned char>(input));
    const auto cpus_of = [&](const std::string &expression) {
        hwtally_cpu_list list{};
        if (refusal_of(
                [&] { cli::check(hwtally_cpu_list_parse(topology.get(), expression.c_str(), &list)); }))
            return std::vector<int>();
        std::vector<int> cpus = cli::numbers(list);
        hwtally_cpu_list_free(&list);
        require_allowed(cpus, topology);
        return cpus;
    };
    const std::string text(input.substr(0, input.find('\0')));
    const std::vector<int> cpus = cpus_of(text);
    require(cpus_of(" " + lowercase(text) + "\r\n") == cpus, "case and outer blanks mean nothing");
    if (cpus.empty()) return;

    std::vector<std::string> numbers;
    for (const int cpu : cpus) numbers.push_back(std::to_string(cpu));
    require(cpus_of(joined(numbers, ",")) == cpus, "the result, as a list, gives itself");
    std::vector<int> twice = cpus;
    twice.insert(twice.end(), cpus.begin(), cpus.end());
    require(cpus_of(text + "@" + text) == twice, "terms are independent");
}

void fuzz_workgroup(std::string_view input) {
    const cli::Topology &topology = topology_of(take<unsigned char>(input));
    const kernels::Kernel kernel{.name = "copy", .streams = 2};
    kernels::Workgroup group;
    if (refusal_of([&] { group = cli::parse_workgroup(input, kernel, topology); })) return;
    require_allowed(group.cpus, topology);
    require(group.size_bytes > 0 && group.size_bytes < 1ULL << 63, "a size is positive");
    require(group.streams.empty() || group.streams.size() == kernel.streams,
            "all streams are placed, or none");
    for (const kernels::StreamPlace &place : group.streams) {
        require(place.numa_node && std::ranges::count(topology.numa_nodes(), *place.numa_node,
                                                      &hwtally_numa_node::number) == 1,
                "a stream is on a node that exists");
        require(place.offset_bytes % kernel.element_bytes() == 0, "an offset is whole elements");
    }
}

Inputs cpu_expression_seeds() {
    return lines_after("0123", R"(
        1-4,7,3-1
        S0:0-2@M1:0@N
        E:N:4:1:2:1@L:C0:0,1
        M:scatter:3@S:balanced@D0:cbalanced:2@K0)");
}

Inputs workgroup_seeds() {
    return lines_after("0123", R"(
        N:1.5GB
        S0:100KiB:2:1:2
        1,2:32kB
        M0:1MB:1-0:S1,1:M0:64)");
}

constexpr std::string_view cpu_words =
    "N S1 D3 C0 M3 K1 G0 E: L: :scatter :balanced :cbalanced 65535 65536 2147483647 4294967296 kB MiB TB";
const Registration cpu_expressions({"cpu_expressions", fuzz_cpu_expression, cpu_expression_seeds, cpu_words});
const Registration workgroups({"workgroups", fuzz_workgroup, workgroup_seeds, cpu_words});

}  // namespace
}  // namespace hwtally::fuzz
