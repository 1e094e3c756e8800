#include <algorithm>

#include "client/cli/render/views/parts.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

// The totals of one group's samples, in little memory.
struct SampledGroup {
    struct Period {
        double end_s, seconds;
    };
    struct Column {
        std::vector<std::optional<double>> numbers;
        double coverage = 1;  // the least
        std::string reason;   // for the first that is missing
    };

    std::string run;
    const ResultGroup *group;
    bool has_lanes;
    std::vector<Period> periods = {};
    std::vector<Column> columns = std::vector<Column>(group->figures.size());

    void add(const Sample &sample) {
        periods.push_back({sample.t_s, sample.total.time_s.value_or(0)});
        for (std::size_t f = 0; f < columns.size(); ++f) {
            const Value &value = sample.total.values[f];
            columns[f].numbers.push_back(value.number);
            if (value.number) columns[f].coverage = std::min(columns[f].coverage, value.coverage);
            if (columns[f].reason.empty()) columns[f].reason = value.reason;
        }
    }
};

// A step for each sample. Samples differ in length, so a count becomes a rate.
void add_steps(Plot &plot, const SampledGroup &sampled, std::size_t figure, double time_unit) {
    PlotSeries series{sampled.run, {}, plot.series.size()};
    double last_end = 0;
    for (std::size_t i = 0; i < sampled.periods.size(); ++i) {
        const double end = sampled.periods[i].end_s / time_unit, seconds = sampled.periods[i].seconds;
        const double start = std::min(end, std::max(last_end, end - seconds / time_unit));
        std::optional<double> value = sampled.columns[figure].numbers[i];
        if (value && sampled.group->figures[figure].is_event)
            value = seconds > 0 ? std::optional(*value / seconds) : std::nullopt;
        if (start - last_end > (end - start) / 10) series.points.push_back({start, std::nullopt});
        series.points.push_back({start, value});
        series.points.push_back({end, value});
        if (!value && sampled.run.empty()) plot.gaps.emplace_back(start, end);
        last_end = end;
    }
    plot.x.reaches.push_back(last_end);
    plot.series.push_back(std::move(series));
}

constexpr std::size_t most_lanes = 8;

// Of the regions that took longest, in the order of first use.
std::vector<PlotLane> region_lanes(const ResultGroup &group, double time_unit) {
    std::vector<const ResultRegion *> regions;
    for (const ResultRegion &region : group.regions) {
        if (!region.active.periods.empty()) regions.push_back(&region);
    }
    std::ranges::stable_sort(regions, std::greater(),
                             [](const ResultRegion *region) { return region->total.time_s; });
    regions.resize(std::min(regions.size(), most_lanes));
    std::ranges::sort(regions);
    std::vector<PlotLane> lanes;
    for (const ResultRegion *region : regions) {
        PlotLane &lane = lanes.emplace_back(PlotLane{region->name, {}, !region->active.is_exact});
        for (const auto &[begin, end] : region->active.periods)
            lane.spans.emplace_back(seconds_of(begin) / time_unit, seconds_of(end) / time_unit);
    }
    return lanes;
}

Plot timeline_plot(const std::vector<SampledGroup> &runs, std::size_t place) {
    const Figure &figure = runs.front().group->figures[place];
    const double length = runs.front().periods.back().end_s;
    const double time_unit = length > 3 * 3600 ? 3600 : length > 600 ? 60 : 1;
    Plot plot{label_of(figure) + (figure.is_event ? " per second" : ""),
              {time_unit == 1    ? "seconds"
               : time_unit == 60 ? "minutes"
                                 : "hours"},
              {},
              Plot::Size::small};
    plot.if_empty = "n/a: " + runs.front().columns[place].reason;
    if (runs.front().has_lanes) plot.lanes = region_lanes(*runs.front().group, time_unit);
    double coverage = 1;
    for (const SampledGroup &run : runs) {
        const auto &figures = run.group->figures;
        const auto own =
            std::ranges::find_if(figures, [&](const Figure &other) { return other.is_like(figure); });
        if (own == figures.end()) continue;
        add_steps(plot, run, own - figures.begin(), time_unit);
        coverage = std::min(coverage, run.columns[own - figures.begin()].coverage);
    }
    if (coverage < 1)
        plot.x.label +=
            formatted(" (estimates, from {}% of the time or more)", static_cast<int>(100 * coverage));
    return plot;
}

void show_group_plots(Report &report, const std::vector<SampledGroup> &runs) {
    std::vector<std::size_t> metrics, events;
    for (const std::size_t f : figures_to_draw(*runs.front().group))
        (runs.front().group->figures[f].is_event ? events : metrics).push_back(f);
    const auto show = [&](const std::vector<std::size_t> &figures) {
        for (const std::size_t f : figures) report.chart(timeline_plot(runs, f));
    };
    show(metrics.empty() ? events : metrics);
    if (!metrics.empty() && !events.empty()) report.fold("Events", [&] { show(events); });
}

// Each with the name of its line. Of many ranks, a few that are evenly spread.
std::map<int, std::string> ranks_to_draw(const NamedRun &run, std::size_t most) {
    if (!run.result.mpi) return {{-1, run.name}};
    const std::vector<Result> &ranks = run.result.mpi->ranks;
    std::map<int, std::string> names;
    for (std::size_t i = 0; i < most && !ranks.empty(); ++i) {
        const int rank = ranks[i * (ranks.size() - 1) / (most - 1)].origin.rank.value_or(0);
        names[rank] = formatted("{}{}rank {}", run.name, run.name.empty() ? "" : ", ", rank);
    }
    return names;
}

}  // namespace

std::vector<std::size_t> figures_to_draw(const ResultGroup &group) {
    std::vector<std::size_t> places;
    for (const bool events : {false, true}) {
        for (std::size_t f = 0; f < group.figures.size(); ++f) {
            const Figure &figure = group.figures[f];
            if (figure.is_event == events && (figure.role != Role::time || group.figures.size() == 1))
                places.push_back(f);
        }
    }
    return places;
}

void show_timeline_plots(Report &report, const std::vector<NamedRun> &runs) {
    std::vector<std::vector<SampledGroup>> groups;  // each with those of its name in the other run and ranks
    constexpr std::size_t most_lines = 4;
    bool omits_ranks = false;
    for (const NamedRun &run : runs) {
        const auto names = ranks_to_draw(run, most_lines / runs.size());
        omits_ranks = omits_ranks || (run.result.mpi && run.result.mpi->ranks.size() > names.size());
        std::map<std::pair<std::size_t, int>, SampledGroup> own;  // by group and rank
        run.result.for_each_sample([&](const Sample &sample) {
            const auto name = names.find(sample.total.id.rank);
            if (name == names.end()) return;
            const std::pair key(sample.group, name->first);
            if (!own.contains(key))
                own.emplace(key,
                            SampledGroup{name->second, &run.result.groups[sample.group], runs.size() == 1});
            own.at(key).add(sample);
        });
        for (auto &entry : own) {
            SampledGroup &sampled = entry.second;
            auto same = std::ranges::find_if(groups, [&](const auto &known) {
                return known.back().group->name == sampled.group->name && known.back().run != sampled.run;
            });
            if (same == groups.end()) same = groups.emplace(same);
            same->push_back(std::move(sampled));
        }
    }
    if (groups.empty()) return;
    report.section("Timelines", "A line is broken, or the ground is grey, where nothing was measured.");
    if (const SampledGroup &first = groups[0][0]; first.has_lanes && !region_lanes(*first.group, 1).empty()) {
        report.paragraph(formatted(
            "The bars below each plot show when any thread was in a region{}. A pale bar stands for many "
            "calls, with "
            "pauses between them.",
            first.group->regions.size() > most_lanes ? formatted(", for the {} longest regions", most_lanes)
                                                     : ""));
    }
    if (omits_ranks) report.note("a few ranks are drawn; the text, CSV and JSON have all");
    for (const auto &sampled : groups) {
        if (groups.size() > 1) report.heading(sampled.front().group->name);
        show_group_plots(report, sampled);
    }
}

}  // namespace hwtally::cli
