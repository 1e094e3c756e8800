#include <algorithm>

#include "client/cli/commands/likwid/documents.hpp"
#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/topology/views.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/memory_room.hpp"

namespace hwtally::cli::likwid {
namespace {

constexpr const char *dies_key = "CPU dies:";

std::string if_known(std::uint64_t number) {
    return number == 0 ? std::string(no_value) : std::to_string(number);
}

Cells row_of_cpus(const std::string &key, const std::vector<int> &cpus) {
    Cells row{key};
    for (const int cpu : cpus) row.push_back(std::to_string(cpu));
    return row;
}

// LIKWID lists CPUs in compact order, and numbers a socket's dies from 0.
void add_thread_sections(const Topology &topology, std::vector<Section> &sections) {
    const hwtally_machine &machine = topology.machine();
    auto cpus = topology.cpus();
    std::vector<std::vector<int>> of_socket(machine.sockets);
    for (const auto *cpu : cpus) of_socket.at(cpu->socket).push_back(cpu->number);
    const int threads_per_core = (*std::ranges::max_element(cpus, {}, &hwtally_cpu::thread))->thread + 1;
    sections.push_back({"Hardware Thread Topology",
                        {{"Sockets:", std::to_string(machine.sockets)},
                         {dies_key, std::to_string(machine.dies)},
                         {"Cores per socket:", std::to_string(machine.cores / machine.sockets)},
                         {"Threads per core:", std::to_string(threads_per_core)}}});

    Section threads{"Topology", {{"HWThread", "Thread", "Core", "Die", "Socket", "Available"}}, true};
    std::ranges::sort(cpus, {}, &hwtally_cpu::number);
    for (const auto *cpu : cpus) {
        const int first_die = topology.cpu(of_socket[cpu->socket].front()).die;
        Cells &row = threads.rows.emplace_back(row_of_cpus(
            std::to_string(cpu->number), {cpu->thread, cpu->core, cpu->die - first_die, cpu->socket}));
        row.emplace_back(cpu->allowed ? "*" : "");
    }
    sections.push_back(threads);
    Section &sockets = sections.emplace_back(Section{"Sockets"});
    for (const auto &members : of_socket)
        sockets.rows.push_back(row_of_cpus(formatted("Socket {}:", sockets.rows.size()), members));
}

std::vector<int> in_compact_order(const Topology &topology, hwtally_cpu_list list) {
    std::vector<int> cpus = numbers(list);
    std::ranges::sort(cpus, {},
                      [&](int cpu) { return std::pair(topology.cpu(cpu).core, topology.cpu(cpu).thread); });
    return cpus;
}

Section cache_section(const Topology &topology, const hwtally_cache &cache, bool details) {
    const double kib = static_cast<double>(cache.size_bytes) / 1024;
    Table rows{{"Level:", std::to_string(cache.level)},
               {"Size:", kib == 0     ? std::string(no_value)
                         : kib < 1024 ? formatted("{:g} kB", kib)
                                      : formatted("{:g} MB", kib / 1024)}};
    if (details) {
        const std::string_view inclusion = cache.inclusive < 0    ? no_value
                                           : cache.inclusive == 0 ? "Non Inclusive"
                                                                  : "Inclusive";
        rows.insert(rows.end(), {{"Type:", cache.type == HWTALLY_CACHE_DATA ? "Data cache" : "Unified cache"},
                                 {"Associativity:", if_known(cache.associativity)},
                                 {"Number of sets:", if_known(cache.sets)},
                                 {"Cache line size:", if_known(cache.line_bytes)},
                                 {"Cache type:", std::string(inclusion)},
                                 {"Shared by threads:", if_known(cache.groups[0].count)}});
    }
    Cells &groups = rows.emplace_back(Cells{"Cache groups:"});
    for (std::size_t i = 0; i < cache.group_count; ++i)
        groups.push_back(listed(in_compact_order(topology, cache.groups[i]), " "));
    return {formatted("Cache Topology L{}", cache.level), rows};
}

Section numa_section(const Topology &topology, const hwtally_numa_node &numa_node, std::size_t index) {
    const auto megabytes = [](std::uint64_t bytes) {
        return formatted("{:g} MB", static_cast<double>(bytes) / (1 << 20));
    };
    const auto memory = kernels::numa_node_memory(numa_node.number);
    Cells distances{"Distances:"};
    for (std::size_t i = 0; numa_node.distances != nullptr && i < topology.machine().numa_nodes; ++i)
        distances.push_back(std::to_string(numa_node.distances[i]));
    if (numa_node.distances == nullptr) distances.emplace_back(no_value);
    return {formatted("NUMA Topology {}", index),
            {{"Domain:", std::to_string(numa_node.number)},
             row_of_cpus("Processors:", in_compact_order(topology, numa_node.cpus)),
             distances,
             {"Free memory:", memory ? megabytes(memory->free_bytes) : std::string(no_value)},
             {"Total memory:", megabytes(numa_node.memory_bytes)}}};
}

std::vector<Section> sections_of(const Topology &topology, bool cache_details, bool with_clock) {
    const CpuFacts cpu = CpuFacts::of_this_machine(topology);
    Table info = cpu.rows();
    info.insert(info.end() - 1, {"CPU stepping:", cpu.id_number(3)});
    if (!with_clock) info.pop_back();
    std::vector<Section> sections{{"Info", info}};
    add_thread_sections(topology, sections);
    for (const auto *cache : topology.caches()) {
        if (cache->type != HWTALLY_CACHE_INSTRUCTION)
            sections.push_back(cache_section(topology, *cache, cache_details));
    }
    const auto numa_nodes = topology.numa_nodes();
    sections.push_back({"", {{"NUMA domains:", std::to_string(numa_nodes.size())}}});
    for (std::size_t i = 0; i < numa_nodes.size(); ++i)
        sections.push_back(numa_section(topology, *numa_nodes[i], i));
    return sections;
}

std::string sections_csv(const std::vector<Section> &sections) {
    Table all;
    for (const auto &[title, rows, is_table] : sections) {
        // LIKWID added the dies without counting their row. Last, it hides no other from a reader that
        // counts.
        Table ordered = rows;
        const auto uncounted =
            std::ranges::stable_partition(ordered, [](const Cells &row) { return row[0] != dies_key; });
        const std::size_t count = rows.size() - uncounted.size() - (is_table ? 1 : 0);
        if (!title.empty()) all.push_back({is_table ? "TABLE" : "STRUCT", title, std::to_string(count)});
        all.insert(all.end(), ordered.begin(), ordered.end());
    }
    return padded_csv(all);
}

std::string starred(const std::string &heading) {
    return rule('*') + heading + "\n" + rule('*');
}

std::string section_text(const Section &section) {
    std::string text;
    for (const Cells &row : section.rows) {
        const Cells values(row.begin() + 1, row.end());
        if (section.is_table) {
            text += formatted("{:<16}{:<14}{:<12}{:<11}{:<14}{:<{}}\n", row[0], row[1], row[2], row[3],
                              row[4], row[5], text.empty() ? 9 : 17);
        } else if (row[0] == "Cache groups:") {
            text += labelled(row[0], "( " + joined(values, " ) ( ") + " )");
        } else if (row[0] == "Processors:" || section.title == "Sockets") {
            text += labelled(row[0], "( " + joined(values, " ") + " )");
        } else {
            text += labelled(row[0], joined(values, " "), section.title == "Info" ? 2 : 3);
        }
    }
    return text;
}

std::string sections_text(const std::vector<Section> &sections) {
    std::string text = rule() + section_text(sections.front());
    for (std::size_t i = 1; i < sections.size(); ++i) {
        const std::string &title = sections[i].title;
        if (i == 1) text += starred(title);
        if (title.starts_with("Cache") && !sections[i - 1].title.starts_with("Cache"))
            text += starred("Cache Topology");
        if (title.empty()) text += starred("NUMA Topology");
        text += section_text(sections[i]) + rule();
    }
    return text;
}

}  // namespace

int run_topology(const Arguments &arguments) {
    bool cache_details = false, with_clock = false, draws = false;
    ReportChoice report;
    Flags flags("likwid-topology", "topology", "Shows the CPUs, caches and NUMA nodes of this machine.",
                "  likwid-topology -c -g\n  likwid-topology -o node-%h.csv");
    flags.flag("-c,--caches", cache_details, "Add the caches' associativity, sets, line size and sharing");
    flags.flag("-C,--clock", with_clock, "Add the clock, as the kernel tells it");
    flags.flag("-g", draws, "Add a drawing");
    flags.refused("-G,--gpus", "hwtally does not describe GPUs", "use nvidia-smi, rocm-smi or lstopo");
    report.add_to(flags);
    flags.parse(arguments);

    const Format format = report.format();
    if (format == Format::html || format == Format::svg || format == Format::folded)
        return cli::run_topology({"-c", "-g", "-o", *report.file});
    refuse_if(draws && format != Format::text, "-g is a drawing, which only text can hold",
              "leave it out, or write to a .txt file without -O");
    Output output(report.destination(), STDOUT_FILENO);
    const Topology topology({}, cache_details ? HWTALLY_TOPOLOGY_VISIT_CPUS : 0);
    const auto sections = sections_of(topology, cache_details, with_clock);
    if (format == Format::json) write_sections_json(output, sections);
    if (format == Format::xml) output.write(sections_xml(sections));
    if (format == Format::csv) output.write(sections_csv(sections));
    if (format == Format::text) output.write(sections_text(sections));
    if (draws) output.write("\n\n" + starred("Graphical Topology") + terminal_drawing(topology, 120));
    output.flush();
    return 0;
}

}  // namespace hwtally::cli::likwid
