#include "client/cli/render/views/parts.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "proto/marker_memory.h"

namespace hwtally::cli {
namespace {

// Where threads keep together or take turns, their own times pin it down.
bool has_sampled_time(const ResultRow &total) {
    double longest_s = 0, sum_s = 0;
    bool has_many_calls = false;
    for (const ResultRow &thread : total.rows(Scope::thread)) {
        longest_s = std::max(longest_s, thread.time_s.value_or(0));
        sum_s += thread.time_s.value_or(0);
        has_many_calls = has_many_calls || thread.calls > MARKER_LOGGED_CALLS;
    }
    return has_many_calls && total.time_s > 1.1 * longest_s && total.time_s < 0.95 * sum_s;
}

std::string remarks_on(const ResultRegion &region) {
    std::vector<std::string> remarks;
    if (region.covers_process) remarks.emplace_back("all threads");
    if (region.has_other_parents) remarks.emplace_back("also called elsewhere");
    if (has_sampled_time(region.total)) remarks.emplace_back("time from samples");
    if (region.total.is_too_short) remarks.emplace_back("TOO SHORT to trust");
    return joined(remarks, "; ");
}

Cells region_cells(const ResultRegion &region, bool has_ranks) {
    const ResultRow &total = region.total;
    const std::string calls = readable(static_cast<double>(total.calls));
    const std::string threads = region.covers_process ? "" : std::to_string(total.thread_count);
    const std::string time = total.time_s ? readable(*total.time_s) : "n/a",
                      own = readable(total.exclusive_s);
    if (!has_ranks)
        return {region.name, calls, threads, time, own, percent_cell(total.imbalance), remarks_on(region)};
    const auto ranks = total.rows(Scope::rank);
    const auto times = time_spread_over(ranks);
    return {region.name,
            calls,
            std::to_string(ranks.size()),
            threads,
            time,
            own,
            times ? std::to_string(ranks[times->max_index].id.rank) : "",
            percent_cell(times ? times->imbalance() : std::nullopt),
            remarks_on(region)};
}

std::string cost_remark(const ResultGroup &group, const ResultRow &cost) {
    std::vector<std::string> parts{readable(cost.time_s.value_or(0) * 1e9) + " ns"};
    for (std::size_t f = 0; f < group.figures.size(); ++f) {
        const Figure &figure = group.figures[f];
        const double number = cost.values[f].number.value_or(0);
        if (figure.is_event && figure.unit.empty() && number >= 1)
            parts.push_back(readable(number) + " " + figure.name);
    }
    return formatted("A start and a stop{} cost {}, a part of which is in the figures.",
                     cost.scope == Scope::process_pair_cost ? " for all threads" : "", joined(parts, ", "));
}

void show_total_covers(Report &report, const std::vector<RowId> &covered) {
    const bool of_processes = !covered.empty() && covered.front().tid < 0;
    report.paragraph(
        formatted("This total covers only the {} that called markers ({}), each from its first call on.",
                  of_processes ? "processes" : "threads", covered.size()));
}

}  // namespace

void show_regions(Report &report, const Result &result, const ResultGroup &group) {
    if (group.markers && group.markers->total_covers) show_total_covers(report, *group.markers->total_covers);
    if (group.markers && group.regions.empty())
        report.paragraph("No region was finished in this group's turn.");
    if (group.regions.empty()) return;

    Tree tree{result.groups.size() > 1 ? "Regions of " + group.name : "Regions",
              result.mpi ? Cells{"Region", "Calls", "Ranks", "Threads", "Time [s]", "Exclusive [s]",
                                 "Slowest rank", "Imbalance", ""}
                         : Cells{"Region", "Calls", "Threads", "Time [s]", "Exclusive [s]", "Imbalance", ""}};
    for (const auto &[place, depth] : in_tree_order(group.regions)) {
        const ResultRegion &region = group.regions[place];
        const ResultRow &total = region.total;
        TreeRow &row = tree.rows.emplace_back(TreeRow{region_cells(region, result.mpi.has_value()), depth,
                                                      total.time_s.value_or(0), total.exclusive_s});
        row.heading = formatted("Region {}, group {}", region.name, group.name);
        if (const auto threads = total.rows(Scope::thread); threads.size() == 1 && !result.mpi) {
            if (group.event_count() == 0) continue;  // its line in the tree says all
            row.heading +=
                (region.covers_process ? ", process " : ", thread ") + thread_name(threads[0].id, false);
        }
        row.content = [&] { show_figures(report, result, group, total); };
    }
    for (const Scope scope : {Scope::pair_cost, Scope::process_pair_cost}) {
        for (const ResultRow &cost : group.total.rows(scope))
            tree.remarks.push_back(cost_remark(group, cost));
    }
    report.tree(tree);
}

}  // namespace hwtally::cli
