#include <algorithm>
#include <map>

#include "client/cli/render/views/document_view.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

struct MapFigure {
    const char *list, *heading, *key, *unit;
    double factor = 1;

    std::optional<double> of(const JsonValue &point) const {
        return point[key] ? std::optional(point[key].real() * factor) : std::nullopt;
    }
};

std::array<MapFigure, 2> map_figures(bool in_gigabytes) {
    return {
        {{"bandwidth", "Bandwidth", "mbyte_per_s", in_gigabytes ? "GB/s" : "MB/s", in_gigabytes ? 1e-3 : 1},
         {"latency", "Latency", "latency_ns", "ns"}}};
}

// Kernels round a size in their own ways. 0.1.0 saved only what they made of it.
std::uint64_t asked_bytes(const JsonValue &point) {
    return (point["asked_bytes"] ? point["asked_bytes"] : point.required("size_bytes")).whole();
}

void show_map_plots(Report &report, const JsonValue &map, const MapFigure &figure) {
    std::vector<Plot> plots;
    for (const JsonValue &curve : map[figure.list].items()) {
        const std::string title =
            formatted("{} of {} in {}", figure.heading, curve["kernel"].text(), figure.unit);
        if (plots.empty() || plots.back().title != title) {
            plots.push_back({.title = title,
                             .x = {"bytes in all", PlotAxis::Scale::bytes},
                             .y = {figure.unit, PlotAxis::Scale::logarithmic},
                             .is_in_text = true});
            for (const JsonValue &cache : map["caches"].items())
                plots.back().marks.emplace_back(cache["size_bytes"].real(), "L" + cache["level"].text());
        }
        PlotSeries series{count_of(curve["threads"].whole(), "thread"), {}, plots.back().series.size()};
        for (const JsonValue &point : curve["points"].items()) {
            series.points.push_back({static_cast<double>(asked_bytes(point)), figure.of(point),
                                     formatted("{}: {} {}", short_size(asked_bytes(point)),
                                               number_cell(point[figure.key], figure.factor), figure.unit),
                                     "", point["disturbed"].is_true()});
        }
        plots.back().series.push_back(std::move(series));
    }
    if (!plots.empty() && report.is_page()) report.section(figure.heading);
    for (const Plot &plot : plots) report.chart(plot);
}

void show_map_table(Report &report, const JsonValue &map) {
    Table table{{"Size"}, {"Threads"}};
    std::map<std::uint64_t, Cells> rows;
    std::string last_kernel;
    for (const MapFigure &figure : map_figures(report.is_page())) {
        for (const JsonValue &curve : map[figure.list].items()) {
            const std::string kernel = curve["kernel"].text();
            table[0].push_back(std::exchange(last_kernel, kernel) == kernel ? "" : kernel);
            table[1].push_back(curve["threads"].text());
            for (const JsonValue &point : curve["points"].items()) {
                Cells &row =
                    rows.try_emplace(asked_bytes(point), Cells{short_size(asked_bytes(point))}).first->second;
                row.resize(table[0].size());
                const auto value = figure.of(point);
                row.back() =
                    (point["disturbed"].is_true() ? "~" : "") + (value ? figure_text(*value) : "n/a");
            }
        }
    }
    for (const auto &[size, row] : rows) table.push_back(row);
    report.section(
        report.is_page() ? "Figures" : "The same as figures",
        "sizes are in powers of 1024, and ~ or a hollow point means that other work shared the CPUs");
    report.table(table, "r");
}

void show_numa_pairs(Report &report, const JsonValue &pairs, const MapFigure &figure) {
    HeatTable heat{{{""}}};
    Table &table = heat.table;
    for (const JsonValue &pair : pairs.items()) {
        const std::string from = "CPUs of node " + pair["cpu_node"].text();
        if (table.back().front() != from) {
            table.push_back({from});
            heat.values.emplace_back();
        }
        if (table.size() == 2) table.front().push_back("Memory " + pair["memory_node"].text());
        heat.values.back().push_back(pair[figure.key] ? Value{figure.of(pair), 1}
                                                      : Value::missing(pair["reason"].text()));
        table.back().push_back(report.cell(heat.values.back().back()));
    }
    if (table.size() == 1) return;
    const bool is_latency = figure.list == std::string_view("latency");
    report.section(formatted("{} between NUMA nodes in {}, of {}", figure.heading, figure.unit,
                             is_latency ? "one thread" : pairs.items().front()["kernel"].text()));
    report.is_page() ? report.chart(heat) : report.table(table);
}

void show_map(Report &report, const JsonValue &map) {
    report.paragraph(formatted("{}, {}; {} pages{}", map["host"].text(), map["cpu_name"].text(),
                               map["pages"].text(), map["partial"].is_true() ? "; PARTIAL" : ""));
    show_remarks(report, map);
    for (const MapFigure &figure : map_figures(report.is_page())) show_map_plots(report, map, figure);
    show_map_table(report, map);
    for (const MapFigure &figure : map_figures(report.is_page()))
        show_numa_pairs(report, map["numa"], figure);
}

// Points and pairs of NUMA nodes have the same columns.
Table map_csv(const JsonValue &map) {
    Table table{{"kind", "kernel", "threads", "cpu_node", "memory_node", "size_bytes", "mbyte_per_s",
                 "latency_ns", "spread", "disturbed", "reason"}};
    for (const std::string kind : {"bandwidth", "latency", "numa"}) {
        for (const JsonValue &each : map[kind].items()) {
            for (const JsonValue &point : kind == "numa" ? std::vector{each} : each["points"].items()) {
                Cells row{kind, each["kernel"].text(), std::to_string(each["cpus"].items().size())};
                while (row.size() < table[0].size()) row.push_back(point[table[0][row.size()]].text());
                table.push_back(row);
            }
        }
    }
    return table;
}

}  // namespace

DocumentKinds map_views() {
    return {{"bandwidth_map", "map", show_map, map_csv}};
}

}  // namespace hwtally::cli
