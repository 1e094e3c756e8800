#include <algorithm>
#include <map>

#include "client/cli/render/views/parts.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

constexpr std::size_t most_roofs = 5, most_named_points = 16, grey = 6;

struct NamedPoint {
    std::string name;
    const RooflinePoint *point;
    std::size_t run;
    double seconds;  // the longest are the first to get a label

    bool can_be_drawn() const { return point->mflop_per_s > 0 && point->mbyte_per_s > 0; }
};

// The points of some runs. An MPI run has those of its ranks, each under the roofs of its own cores.
struct RooflinePoints {
    std::vector<NamedPoint> all;
    Notes notes;
    bool is_cut = false;

    void add(const NamedRun &run, std::size_t place, std::size_t most_of_ranks) {
        std::map<std::string, double> seconds;
        for (const ResultGroup &group : run.result.groups) {
            for (const ResultRegion &region : group.regions)
                seconds[region.name] += region.total.time_s.value_or(0);
        }
        for (const Function &function :
             run.result.profile ? std::span(run.result.profile->functions) : std::span<const Function>())
            seconds[function.name] += function.share * run.result.elapsed_s;
        const std::string prefix = run.name.empty() ? "" : run.name + ": ";
        const auto add_points = [&](const Roofline &roofline, const std::string &suffix) {
            for (const RooflinePoint &point : roofline.points) {
                all.push_back({formatted("{}{}{}", prefix, point.region.value_or("(whole run)"), suffix),
                               &point, place, point.region ? seconds[*point.region] : run.result.elapsed_s});
            }
            for (const Note &note : roofline.notes) add_notes(notes, {{note.code, prefix + note.text}});
        };
        const std::size_t first = all.size();
        add_points(run.result.roofline, "");
        if (!run.result.mpi) return;
        for (const Result &rank : run.result.mpi->ranks) {
            if (all.size() - first >= most_of_ranks) return void(is_cut = true);
            add_points(rank.roofline, formatted(", rank {}", rank.origin.rank.value_or(0)));
        }
    }
};

std::string cores_cell(const RooflinePoint &point) {
    return formatted("{}{}", point.cpus.empty() ? "~" : "", point.cores);
}

// Two, if the precision is not known.
std::vector<RoofLine> roof_lines(const RooflinePoint &point, const Roof &roof) {
    const auto line = [&](double mflop_per_s, const char *precision) {
        const double peak = mflop_per_s / 1e3, bandwidth = roof.mbyte_per_s / 1e3;
        return RoofLine{
            formatted("{} core{}, {}: {} GFLOP/s{}, {} GB/s", cores_cell(point), point.cores == 1 ? "" : "s",
                      roof.level, readable(peak), precision, readable(bandwidth)),
            peak, bandwidth};
    };
    if (!roof.dp_mflop_per_s) return {line(roof.mflop_per_s, "")};
    return {line(roof.mflop_per_s, " if single"), line(*roof.dp_mflop_per_s, " if double")};
}

// Its place among the roofs, to which it is added if there is room.
std::size_t colour_of_roof(const RooflinePoint &point, std::vector<RoofLine> &roofs) {
    if (!point.roof) return grey;
    const std::vector<RoofLine> lines = roof_lines(point, *point.roof);
    const std::size_t place = std::ranges::find(roofs, lines[0].name, &RoofLine::name) - roofs.begin();
    if (place == roofs.size() && place + lines.size() <= most_roofs)
        roofs.insert(roofs.end(), lines.begin(), lines.end());
    return place < roofs.size() ? place : grey;
}

// A point has the colour of its roof, or of its run if there are two.
Plot plot_of_points(std::vector<NamedPoint> points, const std::vector<NamedRun> &runs) {
    std::ranges::stable_sort(points, std::greater(), &NamedPoint::seconds);
    std::vector<RoofLine> roofs;
    std::vector<PlotSeries> by_colour(grey + 1);
    std::vector<std::size_t> named(runs.size());
    for (const NamedPoint &each : points) {
        if (!each.can_be_drawn()) continue;
        const std::size_t of_roof = colour_of_roof(*each.point, roofs);
        const std::size_t colour = runs.size() > 1 ? each.run : of_roof;
        PlotSeries &series = by_colour[colour];
        if (series.points.empty())
            series = {colour == grey ? "no roof drawn" : runs[each.run].name, {}, colour, false};
        const double intensity = each.point->intensity().value_or(0), rate = each.point->mflop_per_s / 1e3;
        const bool is_named = named[each.run]++ < most_named_points / runs.size();
        series.points.push_back(
            {intensity, rate,
             formatted("{}: {} GFLOP/s at {} FLOP/B", each.name, readable(rate), readable(intensity)),
             is_named ? each.name : "", !is_named});
    }
    std::erase_if(by_colour, [](const PlotSeries &series) { return series.points.empty(); });
    Plot plot = roofline_plot("", roofs, by_colour);
    plot.size = Plot::Size::large;
    for (PlotSeries &series : plot.series) {
        if (runs.size() > 1 && series.has_line) series.colour = grey - series.colour;
    }
    return plot;
}

std::string ceiling_cell(const Roof &roof) {
    if (roof.bound == roof.level) return formatted("{:.1f} GB/s", roof.mbyte_per_s / 1e3);
    if (!roof.dp_mflop_per_s) return formatted("{:.1f} GFLOP/s", roof.mflop_per_s / 1e3);
    if (roof.bound == "compute")
        return formatted("{:.1f} or {:.1f} GFLOP/s", roof.mflop_per_s / 1e3, *roof.dp_mflop_per_s / 1e3);
    return formatted("{:.1f} GB/s or {:.1f} GFLOP/s", roof.mbyte_per_s / 1e3, *roof.dp_mflop_per_s / 1e3);
}

Cells point_cells(Report &report, const std::string &name, const RooflinePoint &point) {
    const auto intensity = point.intensity();
    Cells cells{name,
                point.is_declared ? "declared" : "counted",
                point.roof ? cores_cell(point) : "",
                report.cell({point.mflop_per_s / 1e3, point.coverage}),
                report.cell({point.mbyte_per_s / 1e3, point.coverage}),
                intensity ? readable(*intensity) : "",
                point.roof ? point.roof->bound : report.cell(Value::missing(point.reason))};
    if (const auto &roof = point.roof) {
        const std::string most =
            roof->most_share > roof->share ? " to " + percent_cell(roof->most_share) : "";
        cells.insert(cells.end(), {ceiling_cell(*roof), percent_cell(roof->share) + most});
    }
    return cells;
}

void show_roofline_chart(Report &report, const std::vector<NamedPoint> &points,
                         const std::vector<NamedRun> &runs) {
    report.chart(plot_of_points(points, runs));
    if (points.size() > most_named_points) {
        report.paragraph(
            "The longest regions are named. The others are hollow dots, which tell their names when pointed "
            "at.");
    }
    if (!std::ranges::all_of(points, &NamedPoint::can_be_drawn)) {
        report.paragraph(
            "What has no flops or no bytes has no place on logarithmic axes, and is only in the table.");
    }
}

}  // namespace

Plot roofline_plot(const std::string &title, std::vector<RoofLine> roofs, std::vector<PlotSeries> points) {
    constexpr auto logarithmic = PlotAxis::Scale::logarithmic;
    std::erase_if(roofs, [](const RoofLine &roof) { return roof.gflop_per_s <= 0 || roof.gbyte_per_s <= 0; });
    double left = 0.1, right = 10;
    for (const RoofLine &roof : roofs) {
        left = std::min(left, roof.gflop_per_s / roof.gbyte_per_s / 4);
        right = std::max(right, roof.gflop_per_s / roof.gbyte_per_s * 4);
    }
    for (const PlotSeries &series : points) {
        for (const PlotPoint &point : series.points) {
            left = std::min(left, point.x / 2);
            right = std::max(right, point.x * 2);
        }
    }
    Plot plot{title, {"FLOP per byte", logarithmic, {left, right}}, {"GFLOP/s", logarithmic}};
    for (const RoofLine &roof : roofs) {
        const double peak = roof.gflop_per_s;
        plot.y.reaches.push_back(1.5 * peak);
        plot.series.push_back(
            {roof.name,
             {{left, left * roof.gbyte_per_s}, {peak / roof.gbyte_per_s, peak}, {right, peak}},
             plot.series.size()});
    }
    for (PlotSeries &series : points) plot.series.push_back(std::move(series));
    return plot;
}

void show_roofline(Report &report, const std::vector<NamedRun> &runs) {
    constexpr std::size_t most_open_rows = 20, most_on_page = 5000;
    const std::size_t most_of_ranks = report.is_page() ? most_on_page : report.has_detail() ? SIZE_MAX : 32;
    RooflinePoints points;
    for (std::size_t r = 0; r < runs.size(); ++r) points.add(runs[r], r, most_of_ranks);
    if (points.all.empty()) return;

    const auto calibration = runs.size() == 1 ? runs[0].result.roofline.calibration : std::nullopt;
    report.section(calibration ? formatted("Roofline, by calibration {}", *calibration) : "Roofline");
    if (report.is_page()) show_roofline_chart(report, points.all, runs);
    Table table{{"", "Work", "Cores", "GFLOP/s", "GB/s", "FLOP/B", "Bound by", "Ceiling", "Share"}};
    bool has_estimates = false;
    for (const NamedPoint &each : points.all) {
        table.push_back(point_cells(report, each.name, *each.point));
        has_estimates = has_estimates || (each.point->roof && each.point->cpus.empty());
    }
    const auto show = [&] { report.table(table, "llrrrrlr"); };
    report.is_page() && points.all.size() > most_open_rows ? report.fold("As a table", show) : show();
    if (points.is_cut)
        report.paragraph(formatted("Later ranks are left out. {} all.",
                                   report.is_page() ? "The JSON has" : "--detail lists"));
    if (has_estimates)
        report.paragraph("~ The cores are an estimate, since the threads were not pinned (-C).");
    for (const Note &note : points.notes) report.paragraph("Note: " + note.text);
}

}  // namespace hwtally::cli
