#include "client/cli/result/evaluate.hpp"

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/text/text.hpp"
#include "groups/event_list.hpp"
#include "groups/region_tree.hpp"
#include "groups/row_time.hpp"

namespace hwtally::cli {
namespace {

std::string sources_of(const std::vector<CountedGroup> &groups) {
    std::vector<std::string> sources;
    for (const CountedGroup &counted : groups) {
        for (const EventMeaning &meaning : counted.meanings) {
            const bool stands_in = meaning.source == "wait4";  // for single events, which say so
            if (!meaning.mode.empty() && !stands_in && std::ranges::count(sources, meaning.source) == 0)
                sources.push_back(meaning.source);
        }
    }
    return sources.empty() ? EventMeaning().source : joined(sources, " and ");
}

RowId id_of(const ThreadId &thread, int pinned_cpu = -1) {
    return {.cpu = pinned_cpu, .pid = thread.pid, .tid = thread.tid == 0 ? -1 : thread.tid};
}

ResultRegion evaluated_region(const CountedGroup &counted, const MarkedGroup &marked, const Region &region) {
    ResultRegion result{region.name,   region.covers_process,
                        region.parent, region.has_other_parents,
                        region.span,   evaluated(counted, region.total())};
    result.active = region.active;
    summarise(marked, region, result.total);
    result.total.parts.reserve(region.threads.size());
    for (const ThreadRegion &thread : region.threads) {
        ResultRow &row = result.total.add(evaluated(counted, thread.row, Scope::thread));
        row.id = id_of(thread.id, thread.pinned_cpu);
        row.calls = thread.calls;
        row.exclusive_s = seconds_of(thread.exclusive_ns);
    }
    return result;
}

// Threads can't be matched up from run to run, so its parts are the runs.
ResultRegion mean_region(const CountedGroup &counted, const MarkedGroup &marked, const RegionRuns &region) {
    const auto runs = static_cast<double>(region.runs.size());
    const Row total = region.total();
    ResultRegion mean{region.first->name, region.first->covers_process,
                      region.parent,      region.has_other_parents,
                      std::nullopt,       evaluated(counted, total, Scope::total, region.runs.size())};
    double calls = 0, imbalances = 0, runs_of_threads = 0;
    for (const Region *each : region.runs) {
        const Row never_entered{0, std::vector<Count>(total.counts.size())};
        ResultRow run = evaluated(counted, each != nullptr ? each->total() : never_entered, Scope::run);
        run.time_s = run.time_s.value_or(0);
        if (each != nullptr) summarise(marked, *each, run);
        mean.has_other_parents = mean.has_other_parents || (each != nullptr && each->has_other_parents);
        calls += static_cast<double>(run.calls);
        imbalances += run.imbalance.value_or(0);
        runs_of_threads += run.imbalance ? 1 : 0;
        mean.total.exclusive_s += run.exclusive_s / runs;
        mean.total.thread_count = std::max(mean.total.thread_count, run.thread_count);
        mean.total.is_too_short = mean.total.is_too_short || run.is_too_short;
        mean.total.add(std::move(run));
    }
    mean.total.calls = std::max(std::llround(calls / runs), 1LL);
    if (runs_of_threads > 0) mean.total.imbalance = imbalances / runs_of_threads;
    return mean;
}

void add_marked(const CountedGroup &counted, RawCounts &raw, std::size_t g, ResultGroup &group) {
    MarkedGroup &marked = raw.marked[g];
    MarkerFacts &facts = group.markers.emplace();
    if (marked.host_cpus != 0) facts.host_cpus = marked.host_cpus;
    if (marked.total_covers) {
        std::vector<RowId> &covered = facts.total_covers.emplace();
        for (const ThreadId &thread : *marked.total_covers) covered.push_back(id_of(thread));
    }
    if (const auto &cost = marked.thread_cost)
        group.total.add(evaluated(counted, *cost, Scope::pair_cost, MarkedGroup::cost_pairs));
    if (const auto &cost = marked.process_cost)
        group.total.add(evaluated(counted, *cost, Scope::process_pair_cost, MarkedGroup::cost_pairs));
    if (!raw.earlier_marked.empty()) {
        for (const RegionRuns &region : raw.regions_over_runs(g))
            group.regions.push_back(mean_region(counted, marked, region));
        return;
    }
    group.regions.reserve(marked.regions.size());
    for (Region &region : marked.regions) {
        group.regions.push_back(evaluated_region(counted, marked, region));
        region = {};  // so that many regions are never held twice
    }
}

}  // namespace

Row RegionRuns::total() const {
    std::optional<Row> sum;
    for (const Region *region : runs) {
        if (region != nullptr) sum ? sum->add_consecutive(region->total()) : void(sum = region->total());
    }
    return sum.value_or(Row());
}

std::vector<RegionRuns> RawCounts::regions_over_runs(std::size_t group) const {
    const std::size_t run_count = earlier_marked.size() + 1;
    std::vector<RegionRuns> regions;
    RegionLinker linker(regions);
    std::map<std::pair<std::string_view, bool>, std::size_t> places;
    for (std::size_t run = 0; run < run_count; ++run) {
        const auto &of_run = (run + 1 < run_count ? earlier_marked[run] : marked)[group].regions;
        std::vector<std::size_t> own_places;
        for (const Region &region : of_run) {
            const auto [entry, is_new] =
                places.try_emplace({region.name, region.covers_process}, regions.size());
            if (is_new) regions.push_back({&region, std::vector<const Region *>(run_count)});
            regions[own_places.emplace_back(entry->second)].runs[run] = &region;
        }
        for (std::size_t i = 0; i < of_run.size(); ++i) {
            if (const auto &parent = of_run[i].parent) linker.set_parent(own_places[i], own_places[*parent]);
        }
    }
    return regions;
}

void RawCounts::add_run(Reading run) {
    sum.add_consecutive(run);
    for (GroupReading &group : run.groups) group.cpus = {};
    runs.push_back(std::move(run));
}

void evaluate(RawCounts raw, Result &result) {
    result.runs = raw.runs.size();
    const auto mean_s = [&](std::uint64_t ns) { return seconds_of(ns) / static_cast<double>(result.runs); };
    result.elapsed_s = mean_s(raw.sum.elapsed_ns);
    Provenance &origin = result.origin;
    if (raw.sum.on_cpu_ns > 0 && origin.daemon) result.elsewhere_s = mean_s(raw.sum.elsewhere_ns);
    origin.source = origin.daemon || origin.mode == Mode::job ? sources_of(raw.groups) : "wait4 and /proc";
    origin.version = HWTALLY_VERSION;
    result.profile = std::move(raw.profile);
    for (std::size_t g = 0; g < raw.groups.size(); ++g) {
        const CountedGroup &counted = raw.groups[g];
        ResultGroup &group = result.groups.emplace_back(group_without_rows(counted));
        group.total = evaluated(counted, raw.sum.groups.at(g), result.runs);
        for (std::size_t r = 0; r < result.runs && result.runs > 1; ++r)
            group.total.add(evaluated(counted, raw.runs[r].groups[g].total, Scope::run));
        if (!raw.marked.empty()) add_marked(counted, raw, g, group);
    }
}

ResultGroup group_without_rows(const CountedGroup &counted) {
    const Group &group = counted.group;
    ResultGroup result{group.name, group.summary, group.origin};
    for (std::size_t i = 0; i < group.events.size(); ++i) {
        const EventMeaning &meaning = counted.meanings[i];
        result.figures.push_back({.name = split_label(group.events[i].name).label,
                                  .unit = meaning.unit,
                                  .is_event = true,
                                  .shared_by = meaning.shared_by,
                                  .variables = group.events[i].variables,
                                  .scale = meaning.scale,
                                  .mode = meaning.mode,
                                  .source = meaning.mode.empty() ? "" : meaning.source,
                                  .shared_cpus = meaning.shared_cpus});
    }
    for (const Metric &metric : group.metrics) {
        result.figures.push_back({.name = metric.name,
                                  .unit = metric.unit,
                                  .shared_by = counted.shared_by(metric),
                                  .formula = metric.formula.text(),
                                  .role = role_of(group, metric)});
    }
    for (std::size_t i = 0; i < counted.constants.size(); ++i) {
        if (const auto &value = counted.constants.at(i))
            result.constants.emplace(Group::constant_names.at(i), *value);
    }
    return result;
}

CountedGroup counted_group_of(const ResultGroup &group) {
    if (group.event_count() > Group::most_events)
        throw Error(Fault::invalid, "a group has too many events", "give a file as hwtally wrote it");
    CountedGroup counted{{group.name, group.summary, "", group.file}};
    for (const Figure &figure : group.figures) {
        if (figure.is_event) {
            counted.group.events.push_back({figure.name, figure.variables});
            counted.meanings.push_back({figure.unit, figure.scale, figure.mode, figure.source,
                                        figure.shared_by, figure.shared_cpus});
        } else {
            counted.group.add_metric(figure.name, figure.unit, figure.formula);
        }
    }
    for (const auto &[name, value] : group.constants) counted.set_constant(name, value);
    return counted;
}

ResultRow evaluated(const CountedGroup &counted, const Row &row, Scope scope, std::size_t runs) {
    RowValues values = counted.evaluate(row, runs);
    ResultRow result{scope, {.cpu = scope == Scope::cpu ? row.cpu : -1}, time_of(row, runs).number};
    result.values.reserve(values.events.size() + values.metrics.size());
    for (auto *some : {&values.events, &values.metrics})
        std::ranges::move(*some, std::back_inserter(result.values));
    result.counts = row.counts;
    // A sum that lacks a part has numbers that mean nothing.
    for (Count &count : result.counts) {
        if (!count.reason.empty()) count = Count::missing(count.reason, count.code);
    }
    return result;
}

ResultRow evaluated(const CountedGroup &counted, const GroupReading &rows, std::size_t runs) {
    ResultRow total = evaluated(counted, rows.total, Scope::total, runs);
    total.parts.reserve(rows.cpus.size());
    for (const Row &row : rows.cpus) total.add(evaluated(counted, row, Scope::cpu, runs));
    return total;
}

void summarise(const MarkedGroup &marked, const Region &region, ResultRow &total) {
    total.calls = region.calls();
    total.exclusive_s = seconds_of(region.exclusive_ns());
    total.thread_count = region.threads.size();
    total.imbalance = region.imbalance();
    total.is_too_short = marked.is_too_short(region);
}

Row raw_row_of(const ResultRow &row, std::size_t runs) {
    return {nanoseconds_of(row.time_s.value_or(0) * static_cast<double>(runs)), row.counts,
            row.scope == Scope::cpu ? row.id.cpu : -1};
}

std::uint64_t nanoseconds_of(double seconds) {
    return std::llround(std::clamp(seconds, 0.0, 1e9) * 1e9);
}

}  // namespace hwtally::cli
