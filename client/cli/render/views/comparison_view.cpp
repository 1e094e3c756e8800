#include <algorithm>
#include <cmath>
#include <utility>

#include "client/cli/render/views/result_view.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::string change_cell(const ComparedFigure &compared) {
    const auto change = compared.change();
    if (compared.has_bound()) return "n/a";
    if (!change) return compared.a.number == 0 && compared.b.number ? "from 0" : "n/a";
    if (*change == 0) return "same";
    const char *mark = compared.a.coverage < 1 || compared.b.coverage < 1 ? "~" : "";
    const bool is_multiple = *change >= 9 && compared.a.number > 0;
    return is_multiple ? formatted("{}{} times", mark, readable(std::round(*change + 1)))
                       : formatted("{}{:+.1f}%", mark, 100 * *change);
}

void show_changes(Report &report, const ComparedScope &scope) {
    Table table{{"", "A", "B", "Change", ""}};
    for (const ComparedFigure &compared : scope.figures) {
        const bool is_noise = compared.overlaps.value_or(false) && compared.change() != 0;
        table.push_back({label_of(compared.figure), report.cell(compared.a), report.cell(compared.b),
                         change_cell(compared),
                         !is_noise                   ? ""
                         : scope.function != nullptr ? "within the sampling error"
                                                     : "within the spread of the runs"});
    }
    report.table(table, "lrrrl");
}

Table facts_to_compare(const SavedResult &saved) {
    if (!saved.is_run())
        return {{"Kernel", saved.root()["kernel"].text()}, {"Host", saved.root()["host"].text()}};
    const Result &result = saved.result;
    const Provenance &origin = result.origin;
    return {{"Exit status", result.exit_status ? std::to_string(*result.exit_status) : ""},
            {"Runs", result.runs > 1 ? std::to_string(result.runs) : ""},
            {"Ranks", result.mpi ? std::to_string(result.mpi->ranks.size()) : ""},
            {"Rank", origin.rank ? std::to_string(*origin.rank) : ""},
            {"Job", origin.job.value_or("")},
            {"Host", result.mpi ? joined(result.mpi->hosts(), ", ") : origin.host},
            {"Processor", origin.cpu_name},
            {"CPUs", range_list(origin.cpus)},
            {"Started", origin.started},
            {"Command", as_typed(origin.command)}};
}

void show_sides(Report &report, const SavedResult &a, const SavedResult &b) {
    const Table of_a = facts_to_compare(a), of_b = facts_to_compare(b);
    Table table{{"", "A", "B"}, {"File", a.file, b.file}};
    for (std::size_t i = 0; i < of_a.size(); ++i) {
        if (!(of_a[i][1] + of_b[i][1]).empty()) table.push_back({of_a[i][0], of_a[i][1], of_b[i][1]});
    }
    report.table(table, "l");
}

void sort_by_change_of_time(std::vector<const ComparedScope *> &scopes) {
    std::ranges::stable_sort(scopes, std::greater(), [](const ComparedScope *scope) {
        return std::abs(scope->figures[0].b.number.value_or(0) - scope->figures[0].a.number.value_or(0));
    });
}

void show_compared_functions(Report &report, std::vector<const ComparedScope *> functions) {
    if (functions.empty()) return;
    sort_by_change_of_time(functions);
    const std::size_t all = functions.size();
    functions.resize(std::min<std::size_t>(all, report.has_detail() ? 50 : 15));
    PairedBars bars{"CPU time in A", "CPU time in B"};
    Table table{{"", "A [%]", "B [%]", "A [s]", "B [s]", "Change", ""}};
    for (const ComparedScope *scope : functions) {
        const Function &function = *scope->function;
        const std::string name =
            function.symbol.empty() ? function.name + " in " + function.object : function.name;
        const ComparedFigure &time = scope->figures[0], &share = scope->figures[1];
        table.push_back({name, report.cell(share.a), report.cell(share.b), report.cell(time.a),
                         report.cell(time.b), change_cell(time),
                         time.overlaps.value_or(false) ? "within the sampling error" : ""});
        bars.pairs.push_back({name, time.a.number, time.b.number, change_cell(time)});
    }
    report.heading(formatted("Functions, by how much their CPU times differ{}",
                             all > functions.size() ? formatted(": {} of {}", functions.size(), all) : ""));
    report.chart(std::move(bars));
    report.table(table, "lrrrrrl");
    for (std::size_t i = 0; i < functions.size(); ++i)
        report.fold("Function " + table[i + 1][0], [&] { show_changes(report, *functions[i]); });
}

void show_compared_regions(Report &report, std::vector<const ComparedScope *> regions) {
    constexpr std::size_t most_drawn = 20, most_opened = 500;
    if (regions.empty()) return;
    sort_by_change_of_time(regions);
    PairedBars bars{"Time in A", "Time in B"};
    Table table{{"", "A [s]", "B [s]", "Change", "Calls in A", "Calls in B", ""}};
    for (const ComparedScope *region : regions) {
        const std::string name = region->region.value_or("");
        const ComparedFigure &time = region->figures[0], &calls = region->figures[2];
        table.push_back({name, report.cell(time.a), report.cell(time.b), change_cell(time),
                         report.cell(calls.a), report.cell(calls.b),
                         time.overlaps.value_or(false) ? "within the spread of the runs" : ""});
        if (bars.pairs.size() == most_drawn) continue;
        bars.pairs.push_back({name, time.a.number, time.b.number,
                              !time.b.number   ? "only in A"
                              : !time.a.number ? "only in B"
                                               : change_cell(time)});
    }
    const auto show_table = [&] { report.table(table, "lrrrrrl"); };
    const auto show_each = [&] {
        for (const ComparedScope *region : regions)
            report.fold("Region " + region->region.value_or(""), [&] { show_changes(report, *region); });
    };
    report.heading("Regions, by how much their times differ");
    report.chart(std::move(bars));
    if (!report.is_page() || regions.size() <= most_drawn) {
        show_table();
        return show_each();
    }
    report.fold(formatted("All {} regions", regions.size()), show_table);
    regions.resize(std::min(regions.size(), most_opened));
    report.fold(formatted("The figures of {} regions", regions.size()), show_each);
}

}  // namespace

void show_comparison(Report &report, const Comparison &comparison) {
    const auto [a, b] = comparison.sides;
    const std::vector<NamedRun> runs{{"A", a->result}, {"B", b->result}};
    report.title("Comparison", a->file + " and " + b->file);
    show_sides(report, *a, *b);
    for (const Note &warning : comparison.warnings) report.warning(warning.text);
    for (const Note &note : comparison.notes) report.note(note.text);
    std::vector<const ComparedScope *> regions, functions;
    for (const ComparedScope &scope : comparison.scopes) {
        if (scope.region || scope.function != nullptr) {
            (scope.region ? regions : functions).push_back(&scope);
            continue;
        }
        show_compared_regions(report, std::exchange(regions, {}));
        report.section(scope.group ? "Group " + *scope.group : "Overall");
        show_changes(report, scope);
    }
    show_compared_regions(report, regions);
    show_compared_functions(report, functions);
    show_roofline(report, runs);
    if (report.is_page()) show_timeline_plots(report, runs);
}

Table comparison_csv(const Comparison &comparison) {
    Table table{{"group", "region", "kind", "name", "unit", "a", "b", "change", "a_coverage", "b_coverage",
                 "within_spread", "a_reason", "b_reason"}};
    const bool has_functions = comparison.sides[0]->result.profile && comparison.sides[1]->result.profile;
    if (has_functions) table[0].insert(table[0].end(), {"function", "object"});
    const auto note_on = [](const Value &value) { return value.is_lower_bound ? "at least" : value.reason; };
    for (const ComparedScope &scope : comparison.scopes) {
        for (const ComparedFigure &compared : scope.figures) {
            const auto &[figure, a, b, overlaps] = compared;
            table.push_back({scope.group.value_or(""), scope.region.value_or(""),
                             figure.is_event ? "event" : "metric", figure.name, figure.unit, exact(a.number),
                             exact(b.number), exact(compared.change()), a.number ? exact(a.coverage) : "",
                             b.number ? exact(b.coverage) : "", overlaps ? formatted("{}", *overlaps) : "",
                             note_on(a), note_on(b)});
            if (scope.function != nullptr)
                table.back().insert(table.back().end(), {scope.function->name, scope.function->object});
            table.back().resize(table[0].size());
        }
    }
    return table;
}

}  // namespace hwtally::cli
