#include <sys/ioctl.h>

#include <span>

#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/options/topology_options.hpp"
#include "client/cli/commands/topology/views.hpp"
#include "client/cli/render/forms.hpp"

namespace hwtally::cli {
namespace {

std::size_t drawing_columns(const Output &output) {
    winsize window{};
    const bool on_terminal = !output.is_file() && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    return on_terminal && window.ws_col > 0 ? window.ws_col : 120;
}

Document cpu_document(const hwtally_cpu *cpu) {
    return {{"cpu", cpu->number},
            {"allowed", cpu->allowed},
            {"thread", cpu->thread},
            {"core", cpu->core},
            {"die", cpu->die},
            {"socket", cpu->socket},
            {"numa_node", index_or_null(cpu->numa_node)},
            {"kind", cpu->kind},
            {"core_id", index_or_null(cpu->core_id)},
            {"socket_id", index_or_null(cpu->socket_id)}};
}

Document cpu_kind_document(const hwtally_cpu_kind *kind) {
    return {{"base_mhz", or_null(kind->base_mhz)},
            {"max_mhz", or_null(kind->max_mhz)},
            {"cpus", numbers(kind->cpus)}};
}

Document cache_document(const hwtally_cache *cache) {
    const auto cpus_of = [](hwtally_cpu_list group) { return numbers(group); };
    return {{"level", cache->level},
            {"type", std::array{"data", "instruction", "unified"}[cache->type]},
            {"size_bytes", or_null(cache->size_bytes)},
            {"associativity", or_null(cache->associativity)},
            {"sets", or_null(cache->sets)},
            {"line_bytes", or_null(cache->line_bytes)},
            {"inclusive", cache->inclusive < 0 ? Document() : Document(cache->inclusive != 0)},
            {"groups", array_of(std::span(cache->groups, cache->group_count), cpus_of)}};
}

Document topology_document(const Topology &topology) {
    const hwtally_machine &machine = topology.machine();
    const auto numa_node_document = [&](const hwtally_numa_node *numa_node) -> Document {
        const std::uint64_t *distances = numa_node->distances;
        return {{"node", numa_node->number},
                {"allowed", numa_node->allowed},
                {"memory_bytes", or_null(numa_node->memory_bytes)},
                {"memory_type", or_null(numa_node->memory_type)},
                {"cpus", numbers(numa_node->cpus)},
                {"distances", distances == nullptr
                                  ? Document()
                                  : Document(std::vector(distances, distances + machine.numa_nodes))}};
    };
    return new_document("topology", {{"cpu_name", or_null(machine.cpu_name)},
                                     {"clock_mhz", or_null(machine.clock_mhz)},
                                     {"clock_source", or_null(machine.clock_source)},
                                     {"sockets", machine.sockets},
                                     {"dies", machine.dies},
                                     {"cores", machine.cores},
                                     {"threads", machine.threads},
                                     {"numa_nodes", machine.numa_nodes},
                                     {"allowed", numbers(machine.allowed)},
                                     {"not_allowed", numbers(machine.not_allowed)},
                                     {"offline", numbers(machine.offline)},
                                     {"cpus", array_of(topology.cpus(), cpu_document)},
                                     {"kinds", array_of(topology.kinds(), cpu_kind_document)},
                                     {"caches", array_of(topology.caches(), cache_document)},
                                     {"nodes", array_of(topology.numa_nodes(), numa_node_document)},
                                     {"domains", domains_document(topology)}});
}

}  // namespace

Document domains_document(const Topology &topology) {
    Document domains = Document::object();
    for (const auto *domain : topology.domains()) domains[domain->name] = numbers(domain->allowed);
    return domains;
}

int run_topology(const Arguments &arguments) {
    bool cache_details = false;
    bool draw = false;
    TopologyOptions machine;
    OutputOptions destination;
    CommandLine line("topology", "Shows the CPUs, caches, NUMA nodes and domains of a machine.",
                     "  hwtally topology -c -g\n"
                     "  hwtally topology -o node.svg\n"
                     "  hwtally topology --topology 'pack:2 numa:2 l3:1 core:4 pu:2' --json");
    line.flag("-c,--caches", cache_details,
              "Add the caches' associativity, sets, line size and inclusiveness");
    line.flag("-g,--graphical", draw, "Add a drawing; -o FILE.svg writes it as an image");
    add_topology_options(line, machine);
    destination.add_to(line);
    line.parse(arguments);

    Output output(destination, STDOUT_FILENO, Format::svg);
    output.never_divert();
    const bool is_text = output.format() == Format::text;
    if (draw && !is_text && output.format() != Format::svg && output.format() != Format::html) {
        throw Error(Fault::usage, "JSON, CSV and XML can't hold a drawing",
                    "leave out -g, or write -o FILE.svg");
    }
    const bool shows_inclusiveness = is_text ? cache_details : output.format() != Format::svg;
    const Topology topology(machine,
                            HWTALLY_TOPOLOGY_GPUS | (shows_inclusiveness ? HWTALLY_TOPOLOGY_VISIT_CPUS : 0));
    if (output.format() == Format::svg) {
        output.write(svg_drawing(topology));
    } else {
        write_document(output, topology_document(topology), cache_details);
        if (draw && is_text) output.write(terminal_drawing(topology, drawing_columns(output)));
    }
    output.flush();
    return 0;
}

}  // namespace hwtally::cli
