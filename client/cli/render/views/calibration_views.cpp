#include <algorithm>

#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/views/parts.hpp"
#include "common/cache_size.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

using AxisScale = PlotAxis::Scale;

PlotSeries paired_series(const JsonValue &xs, const JsonValue &ys, double y_factor = 1) {
    const auto x = xs.items(), y = ys.items();
    if (x.size() != y.size()) ys.refuse(formatted("must have {} numbers", x.size()));
    PlotSeries series;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const auto value = y[i].number();
        series.points.push_back({x[i].real(), value ? std::optional(*value * y_factor) : std::nullopt,
                                 number_cell(x[i]) + ": " + number_cell(y[i], y_factor)});
    }
    return series;
}

std::string groups_in_braces(const JsonValue &groups) {
    constexpr std::size_t most_shown = 8;
    const auto all = groups.items();
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < std::min(all.size(), most_shown); ++i)
        parts.push_back("{" + cpus_cell(all[i]) + "}");
    if (all.size() > most_shown) parts.push_back(formatted("and {} more", all.size() - most_shown));
    return joined(parts, " ");
}

std::string giga_cell(const JsonValue &mega) {
    return fixed_cell(mega.number(), 1, 1e-3);
}

// In text, below the line that it belongs to.
void show_series(Report &report, const Table &table) {
    report.preformatted(aligned(table, "lr", "    "));
}

void show_caches(Report &report, const JsonValue &result) {
    if (result["caches"].items().empty()) return;
    report.section("Caches");
    Plot latency{"Latency of dependent loads", {"bytes", AxisScale::bytes}, {"ns", AxisScale::logarithmic}};
    Plot tlb{"Latency over pages touched", {"pages", AxisScale::logarithmic}, {"ns"}};
    for (const JsonValue &curve : result["curves"].items()) {
        std::string name = curve["name"].text();
        if (constexpr std::string_view part = "caches: "; name.starts_with(part)) name.erase(0, part.size());
        const bool is_latency = name.starts_with("latency") && curve["x_unit"].text() == "bytes";
        if (!is_latency && curve["x_unit"].text() != "pages") continue;
        auto &all = (is_latency ? latency : tlb).series;
        all.push_back(paired_series(curve["x"], curve["y"]));
        all.back().name = is_latency ? name : "";
        all.back().colour = all.size() - 1;
    }
    Table caches{{"Level", "Size", "From", "Measured", "Confidence", "hwloc", "Latency [ns]", "Found by"}};
    for (const JsonValue &cache : result["caches"].items()) {
        const bool is_rated = cache["rated"].is_true();
        const CacheSize best = best_cache_size(cache["size_bytes"].whole(), cache["nominal_bytes"].whole(),
                                               cache["confidence"].real(), is_rated);
        const std::string name = "L" + cache["level"].text(), source(best.source);
        latency.marks.emplace_back(best.bytes, best.is_sure() ? name : formatted("{} ({})", name, source));
        caches.push_back({name, binary_size(best.bytes), source,
                          (best.is_sure() ? "" : "unsure: ") + binary_size(cache["size_bytes"].whole()),
                          is_rated ? formatted("{:.2f}", cache["confidence"].real()) : "n/a",
                          cache["nominal_bytes"] ? binary_size(cache["nominal_bytes"].whole()) : "n/a",
                          fixed_cell(cache["latency_ns"].number(), 1), cache["method"].text()});
        if (cache["ways"])
            caches.back().back() +=
                formatted(": {} ways, {} page colours", cache["ways"].text(), cache["page_colours"].text());
    }
    for (const JsonValue &level : result["tlbs"].items())
        tlb.marks.emplace_back(level["entries"].real(), "TLB " + level["level"].text());
    report.chart(latency);
    report.chart(tlb);
    caches.push_back({"memory", "", "", "", "", "", fixed_cell(result["memory_latency_ns"].number(), 1)});
    report.table(caches, "lrlrrrrl");
    report.paragraph("Line size: " +
                     (result["line_bytes"] ? binary_size(result["line_bytes"].whole()) : "n/a"));
    for (const JsonValue &level : result["tlbs"].items()) {
        report.paragraph(formatted("TLB {}: about {} pages, which reach {}; a miss adds {:.1f} ns",
                                   level["level"].text(), level["entries"].text(),
                                   binary_size(level["reach_bytes"].whole()), level["miss_ns"].real()));
    }
}

void show_sharing(Report &report, const JsonValue &result) {
    if (!result["sharing"].items().empty()) report.section("CPUs that share a cache");
    for (const JsonValue &level : result["sharing"].items()) {
        Layout caches;
        for (const JsonValue &group : level["groups"].items())
            caches.cells.push_back({cpus_cell(group), "", {0, 1}});
        const bool is_shared = caches.cells.size() != result["cpus"].items().size();
        report.paragraph(formatted("L{}: {}", level["level"].text(),
                                   is_shared ? groups_in_braces(level["groups"]) : "none"));
        if (is_shared) report.chart(caches);
    }
}

void show_contention(Report &report, const JsonValue &memory) {
    if (!memory) return;
    report.section(formatted("Memory contention (one core alone copies {} GB/s)",
                             giga_cell(memory["core_mbyte_per_s"])));
    Plot plot{"Copy bandwidth over cores", {"cores", AxisScale::counts}, {"GB/s"}};
    const auto show_scaling = [&](const std::string &name, const JsonValue &scaling) {
        PlotSeries series = paired_series(scaling["cores"], scaling["mbyte_per_s"], 1e-3);
        Table table{{"Cores"}, {"GB/s"}};
        for (const PlotPoint &point : series.points) {
            table[0].push_back(exact(point.x));
            table[1].push_back(fixed_cell(point.y, 1));
        }
        const JsonValue end = scaling["saturates_at"];
        report.paragraph(name + (end ? " saturates at " + count_of(end.whole(), "core")
                                     : " gains from every further core"));
        show_series(report, table);
        plot.series.push_back({name, std::move(series.points), plot.series.size()});
    };
    if (memory["overheads"].items().empty() && memory["pairs_measured"].real() > 0)
        report.paragraph("No two cores slow each other.");
    for (const JsonValue &overhead : memory["overheads"].items()) {
        const auto groups = overhead["groups"].items();
        report.paragraph(formatted("Side by side, two cores get {:.0f}% of that each, within CPUs {}",
                                   100 * overhead["pair_share"].real(),
                                   groups_in_braces(overhead["groups"])));
        if (groups.size() > 1)
            show_scaling(formatted("A group of {}", groups.front().items().size()), overhead["scaling"]);
    }
    if (memory["domain"]["cpus"].items().size() < memory["node"]["cpus"].items().size())
        show_scaling("A NUMA domain", memory["domain"]);
    show_scaling("The node", memory["node"]);
    report.chart(plot);
    report.paragraph(
        "These are the bytes that a plain copy moves. Its stores also read each line first, which is not "
        "counted.");
}

void show_transport(Report &report, const JsonValue &transport) {
    report.section("Messages through " + transport["name"].text());
    Plot latency{"Latency", {"bytes", AxisScale::bytes}, {"µs", AxisScale::logarithmic}};
    Plot bandwidth{"Bandwidth", {"bytes", AxisScale::bytes}, {"GB/s"}};
    for (const JsonValue &layer : transport["layers"].items()) {
        const std::string name = fixed_cell(layer["latency_ns"].number(), 0) + " ns";
        Table table{{"Size"}};
        for (const JsonValue &cost : layer["costs"].items())
            table[0].push_back(binary_size(cost["bytes"].whole()));
        for (const auto &[plot, key] : {std::pair{&latency, "latency_ns"}, {&bandwidth, "mbyte_per_s"}}) {
            PlotSeries series{name, {}, plot->series.size()};
            Cells &row = table.emplace_back(Cells{plot == &latency ? "us" : "GB/s"});
            for (const JsonValue &cost : layer["costs"].items()) {
                row.push_back(fixed_cell(cost[key].number(), 2, 1e-3));
                series.points.push_back({cost["bytes"].real(), cost[key].real() / 1e3,
                                         table[0][row.size() - 1] + ": " + row.back()});
            }
            plot->series.push_back(std::move(series));
        }
        std::vector<std::string> slowdowns;
        for (const JsonValue &load : layer["concurrent"].items())
            slowdowns.push_back(formatted("{} take {:.2f} times as long as one", load["messages"].text(),
                                          load["slowdown"].real()));
        report.paragraph(formatted("A short message takes {} within {} {}", name,
                                   transport["rank_cpus"].items().empty() ? "CPUs" : "ranks",
                                   groups_in_braces(layer["groups"])));
        show_series(report, table);
        if (!slowdowns.empty()) report.paragraph("  Messages at once: " + joined(slowdowns, ", "));
    }
    report.chart(latency);
    report.chart(bandwidth);
}

void show_ceilings(Report &report, const JsonValue &ceilings, bool is_trusted) {
    if (ceilings.items().empty()) return;
    report.section(report.is_page() ? "Roofline" : "Ceilings");
    Table table{{"Scope", "Cores", "DP GFLOP/s", "SP GFLOP/s"}};
    const auto all = ceilings.items();
    std::string fastest;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const JsonValue &ceiling = all[i];
        // Such as the one NUMA domain of a node.
        if (i + 1 < all.size() && ceiling["cpus"].indices() == all[i + 1]["cpus"].indices()) continue;
        Cells cells{ceiling["scope"].text(), std::to_string(ceiling["cpus"].items().size()),
                    giga_cell(ceiling["dp_mflop_per_s"]), giga_cell(ceiling["sp_mflop_per_s"])};
        std::vector<RoofLine> roofs;
        for (const JsonValue &level : ceiling["bandwidths"].items()) {
            const std::string name = level["level"].text(), column = name + " GB/s";
            const double rate = level["mbyte_per_s"].real() / 1e3;
            if (name == "memory")
                fastest = formatted("{:.1f} GB/s, by the kernel {}", rate, level["kernel"].text());
            roofs.push_back({formatted("{}: {} GB/s", name, readable(rate)),
                             ceiling["dp_mflop_per_s"].real() / 1e3, rate});
            const auto place =
                static_cast<std::size_t>(std::ranges::find(table[0], column) - table[0].begin());
            if (place == table[0].size()) table[0].push_back(column);
            cells.resize(std::max(cells.size(), place + 1), "n/a");
            cells[place] = giga_cell(level["mbyte_per_s"]);
        }
        report.chart(roofline_plot(formatted("One {}: {} GFLOP/s in double precision", cells[0], cells[2]),
                                   roofs, {}));
        table.push_back(cells);
    }
    for (Cells &cells : table) cells.resize(table[0].size(), "n/a");
    report.table(table);
    if (fastest.empty() || !is_trusted) return;
    report.paragraph("The node's memory bandwidth is " + fastest + ". Rooflines and advice use this table.");
}

void show_calibration(Report &report, const JsonValue &result) {
    report.paragraph(
        formatted("Calibration{} of {}, {}{}", result["id"] ? " " + result["id"].text() : "",
                  result["host"].text(), cpus_text(result["cpus"].indices()),
                  result["reference"].is_true() && result["trusted"].is_true() ? " (a reference)" : ""));
    report.paragraph(formatted("Made by {} at {} in {:.1f} s; {}", result["user"].text(),
                               result["created"].text(), result["elapsed_s"].real(),
                               result["fingerprint"]["cpu"].text()));
    if (result["stale"].is_true()) report.paragraph("STALE: it is of other hardware than this node has now.");
    for (const auto &change : result["changes"].texts()) report.paragraph("Since then: " + change);
    show_remarks(report, result);
    if (!result["trusted"].is_true())
        report.warning(
            "it is not trusted, so no roofline or advice is built on it; when the node is idle, measure the "
            "parts that are named again with --only");
    show_caches(report, result);
    show_sharing(report, result);
    show_contention(report, result["memory"]);
    for (const JsonValue &transport : result["communication"].items()) show_transport(report, transport);
    show_ceilings(report, result["ceilings"], result["trusted"].is_true());
}

// A row for each value, named by its JSON pointer.
Table flat_table(const JsonValue &result) {
    Table table{{"name", "value"}};
    const Document flat = result.document().flatten();
    for (const auto &[name, value] : JsonValue(flat).members()) table.push_back({name, value.text()});
    return table;
}

Table calibration_list(const JsonValue &all) {
    Table table{{"id", "created", "host", "user", "uid", "cpus", "reference", "trusted", "stale"}};
    for (const JsonValue &each : all["calibrations"].items()) {
        table.push_back({each["id"].text(), each["created"].text(), each["host"].text(), each["user"].text(),
                         each["uid"].text(), cpus_cell(each["cpus"]), yes_or_no(each["reference"]),
                         yes_or_no(each["trusted"]), yes_or_no(each["stale"])});
    }
    return table;
}

void show_calibration_list(Report &report, const JsonValue &all) {
    if (all["calibrations"].items().empty())
        report.paragraph("No calibration is stored. 'hwtally calibrate' makes one.");
    report.table(calibration_list(all), "l");
}

}  // namespace

DocumentKinds calibration_views() {
    return {{"calibration", "calibration", show_calibration, flat_table},
            {"calibrations", "calibrations", show_calibration_list, calibration_list}};
}

}  // namespace hwtally::cli
