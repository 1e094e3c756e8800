#include <algorithm>
#include <map>

#include "client/cli/render/views/cpu_layout.hpp"
#include "client/cli/render/views/document_view.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

std::string cpu_set_text(const JsonValue &list) {
    std::vector<int> cpus = list.indices();
    std::ranges::sort(cpus);
    return cpus.empty() ? "none" : range_list(cpus);
}

std::string text_if_known(const JsonValue &value) {
    return value ? exact_cell(value) : "n/a";
}

std::string size_if_known(const JsonValue &size) {
    return size ? binary_size(size.whole()) : "n/a";
}

std::string clock_text(const JsonValue &mhz) {
    return fixed_cell(mhz.number(), 2, 1e-3) + (mhz ? " GHz" : "");
}

void show_machine(Report &report, const JsonValue &machine) {
    const auto if_any = [](const JsonValue &cpus) { return cpus.items().empty() ? "" : cpu_set_text(cpus); };
    const std::string source = machine["clock_source"] ? machine["clock_source"].text() : "not reported";
    report.facts({{"CPU name:", text_if_known(machine["cpu_name"])},
                  {"CPU clock:", clock_text(machine["clock_mhz"]) + " (" + source + ")"},
                  {"Sockets:", machine["sockets"].text()},
                  {"Dies:", machine["dies"].text()},
                  {"Cores:", machine["cores"].text()},
                  {"Hardware threads:", machine["threads"].text()},
                  {"NUMA nodes:", machine["numa_nodes"].text()},
                  {"Allowed CPUs:", cpu_set_text(machine["allowed"])},
                  {"Not allowed:", if_any(machine["not_allowed"])},
                  {"Offline:", if_any(machine["offline"])}});
}

void show_cpu_drawing(Report &report, const JsonValue &result) {
    CpuLayout layout;
    layout.add(read_places(result["cpus"]));
    std::vector<std::pair<int, Value>> cpus;
    for (const JsonValue &cpu : result["cpus"].items())
        cpus.emplace_back(cpu["cpu"].index().value_or(0), cpu["allowed"].is_true() ? Value{0, 1} : Value());
    report.chart(Layout{layout.cells(cpus, false)});
    if (report.is_page()) report.paragraph("A core's CPUs stand in a column. Hatched ones are not allowed.");
}

void show_threads(Report &report, const JsonValue &machine) {
    Table table{{"CPU", "Thread", "Core", "Die", "Socket", "Node", "Kind", "Core id", "Socket id", "State"}};
    std::map<int, Cells> rows;
    for (const int cpu : machine["offline"].indices())
        rows[cpu] = {std::to_string(cpu), "-", "-", "-", "-", "-", "-", "-", "-", "offline"};
    for (const JsonValue &cpu : machine["cpus"].items()) {
        Cells row;
        for (const char *key :
             {"cpu", "thread", "core", "die", "socket", "numa_node", "kind", "core_id", "socket_id"})
            row.push_back(text_if_known(cpu[key]));
        row.emplace_back(cpu["allowed"].is_true() ? "allowed" : "not allowed");
        rows[cpu["cpu"].index().value_or(0)] = row;
    }
    for (const auto &[cpu, row] : rows) table.push_back(row);
    report.section("Hardware threads");
    report.table(table, "rrrrrrrrrl");
}

void show_cpu_kinds(Report &report, const JsonValue &machine) {
    Table table{{"Domain", "Cores", "Base clock", "Top clock", "CPUs"}};
    for (const JsonValue &kind : machine["kinds"].items()) {
        const std::size_t index = table.size() - 1;
        const auto cores = std::ranges::count_if(machine["cpus"].items(), [&](const JsonValue &cpu) {
            return cpu["kind"].index() == static_cast<int>(index) && cpu["thread"].index() == 0;
        });
        table.push_back({formatted("K{}", index), std::to_string(cores), clock_text(kind["base_mhz"]),
                         clock_text(kind["max_mhz"]), cpu_set_text(kind["cpus"])});
    }
    report.section("CPU kinds, the fastest first");
    report.table(table, "lrrrl");
}

// The groups, in lines that fit a terminal.
std::vector<std::string> sharing_lines(const JsonValue &groups) {
    constexpr std::size_t width = 56;
    std::vector<std::string> lines{""};
    for (const JsonValue &cpus : groups.items()) {
        const std::string group = "(" + cpu_set_text(cpus) + ") ";
        if (!lines.back().empty() && lines.back().size() + group.size() > width) lines.emplace_back();
        lines.back() += group;
    }
    return lines;
}

void show_reported_caches(Report &report, const JsonValue &caches) {
    report.section("Caches");
    if (caches.items().empty()) report.paragraph("none reported");
    Table table{{"Cache", "Type", "Size", "Count"}};
    if (report.has_detail()) table[0].insert(table[0].end(), {"Ways", "Sets", "Line", "Inclusive"});
    table[0].emplace_back("Shared by CPUs");
    for (const JsonValue &cache : caches.items()) {
        const std::string type = cache["type"].text();
        Cells row{"L" + cache["level"].text() + (type == "unified" ? "" : type.substr(0, 1)), type,
                  size_if_known(cache["size_bytes"]), std::to_string(cache["groups"].items().size())};
        if (report.has_detail()) {
            row.insert(row.end(), {text_if_known(cache["associativity"]), text_if_known(cache["sets"]),
                                   size_if_known(cache["line_bytes"]),
                                   cache["inclusive"] ? yes_or_no(cache["inclusive"]) : "n/a"});
        }
        for (const auto &line : sharing_lines(cache["groups"])) {
            row.push_back(line);
            table.push_back(std::exchange(row, Cells(row.size() - 1)));
        }
    }
    report.table(table, report.has_detail() ? "llrrrrrll" : "llrrl");
}

void show_numa_nodes(Report &report, const JsonValue &numa_nodes) {
    Table table{{"Domain", "Node", "Memory", "CPUs", "Distances", ""}};
    for (const JsonValue &numa_node : numa_nodes.items()) {
        std::vector<std::string> notes;
        if (numa_node["memory_type"]) notes.push_back(numa_node["memory_type"].text());
        if (!numa_node["allowed"].is_true()) notes.emplace_back("memory not allowed");
        table.push_back({formatted("M{}", table.size() - 1), numa_node["node"].text(),
                         size_if_known(numa_node["memory_bytes"]), cpu_set_text(numa_node["cpus"]),
                         text_if_known(numa_node["distances"]), joined(notes, ", ")});
    }
    report.section("NUMA nodes");
    report.table(table, "lrrl");
}

void show_topology(Report &report, const JsonValue &machine) {
    show_machine(report, machine);
    show_cpu_drawing(report, machine);
    show_threads(report, machine);
    show_cpu_kinds(report, machine);
    show_reported_caches(report, machine["caches"]);
    show_numa_nodes(report, machine["nodes"]);
    Table domains;
    for (const auto &[name, cpus] : machine["domains"].members())
        domains.push_back({name, cpu_set_text(cpus)});
    report.section("Domains and their allowed CPUs");
    report.facts(domains);
}

// One fact to a row.
Table topology_csv(const JsonValue &machine) {
    Table table{{"section", "item", "field", "value"}};
    for (const auto &[name, value] : machine.members()) {
        const auto items = value.type() == JsonValue::Type::list ? value.items() : std::vector<JsonValue>();
        if (value.type() == JsonValue::Type::object) {
            for (const auto &[key, cpus] : value.members())
                table.push_back({name, key, "cpus", exact_cell(cpus)});
        } else if (!items.empty() && items.front().type() == JsonValue::Type::object) {
            for (std::size_t i = 0; i < items.size(); ++i) {
                for (const auto &[key, member] : items[i].members())
                    table.push_back({name, std::to_string(i), key, text_if_known(member)});
            }
        } else {
            table.push_back({"machine", "", name, text_if_known(value)});
        }
    }
    return table;
}

}  // namespace

DocumentKinds topology_views() {
    return {{"topology", "topology", show_topology, topology_csv}};
}

}  // namespace hwtally::cli
