#include "client/cli/result/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "client/cli/result/result_json.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// What A and B have; null where one lacks it.
template <typename Item>
using Both = std::array<const Item *, 2>;

// In A's order, then what only B has. The second of a key in A goes with the second in B.
template <typename Item, typename KeyOf>
std::vector<Both<Item>> matched(std::span<const Item> a, std::span<const Item> b, const KeyOf &key_of) {
    std::vector<Both<Item>> pairs;
    std::multimap<std::invoke_result_t<KeyOf, const Item &>, std::size_t> unmatched;
    for (const Item &item : a) {
        unmatched.emplace(key_of(item), pairs.size());
        pairs.push_back({&item, nullptr});
    }
    for (const Item &item : b) {
        const auto [found, end] = unmatched.equal_range(key_of(item));
        if (found == end) {
            pairs.push_back({nullptr, &item});
            continue;
        }
        pairs[found->second][1] = &item;
        unmatched.erase(found);
    }
    return pairs;
}

template <typename Item>
std::span<const Item> list_in(const ResultGroup *group, const std::vector<Item> ResultGroup::*list) {
    return group == nullptr ? std::span<const Item>() : group->*list;
}

Value absent_from(std::size_t side) {
    return Value::missing(side == 0 ? "A does not have it" : "B does not have it");
}

ComparedFigure compare_numbers(const std::string &name, const std::string &unit, std::optional<double> a,
                               std::optional<double> b) {
    return {{name, unit}, a ? Value{a, 1} : absent_from(0), b ? Value{b, 1} : absent_from(1)};
}

// Ranges only grow with more runs, so the means must also be within three standard errors.
std::optional<bool> ranges_overlap(const std::optional<Spread> &a, const std::optional<Spread> &b) {
    if (!a || !b) return std::nullopt;
    const auto variance_of_mean = [](const Spread &runs) {
        return runs.deviation ? std::pow(*runs.deviation, 2) / static_cast<double>(runs.count) : HUGE_VAL;
    };
    return a->min <= b->max && b->min <= a->max &&
           std::abs(a->mean - b->mean) <= 3 * std::sqrt(variance_of_mean(*a) + variance_of_mean(*b));
}

// Two such ranges of equal errors part at two standard errors of the difference.
std::optional<Spread> range_of_estimate(std::optional<double> number, std::optional<double> error) {
    if (!number || !error) return std::nullopt;
    return Spread{.min = *number - std::numbers::sqrt2 * *error,
                  .max = *number + std::numbers::sqrt2 * *error};
}

// Of two groups, or of a region or a function in each. figures are those of the groups.
void compare_totals(Both<ResultGroup> groups, const std::vector<Both<Figure>> &figures,
                    Both<ResultRow> totals, ComparedScope &scope) {
    for (const Both<Figure> &figure : figures) {
        std::array values{absent_from(0), absent_from(1)};
        std::array<std::optional<Spread>, 2> spreads;
        const Figure *shown = nullptr;
        for (const std::size_t side : {1, 0}) {
            if (totals.at(side) == nullptr || figure.at(side) == nullptr) continue;
            shown = figure.at(side);
            const std::size_t place = shown - groups.at(side)->figures.data();
            values.at(side) = totals.at(side)->values[place];
            if (values.at(side).number && !values.at(side).is_lower_bound)
                spreads.at(side) = spread_over(totals.at(side)->rows(Scope::run), place);
            if (const auto &errors = totals.at(side)->errors; place < errors.size())
                spreads.at(side) = range_of_estimate(values.at(side).number, errors[place]);
        }
        if (shown == nullptr) continue;
        scope.figures.push_back({{shown->name, shown->unit, shown->is_event, shown->shared_by},
                                 values[0],
                                 values[1],
                                 ranges_overlap(spreads[0], spreads[1])});
    }
}

ComparedScope compare_regions(Both<ResultRegion> regions, const std::string &group) {
    ComparedScope scope{group, regions[regions[0] != nullptr ? 0 : 1]->name};
    const auto add = [&](const char *name, const char *unit, auto member) {
        const auto of = [&](const ResultRegion *region) {
            return region == nullptr ? std::nullopt : std::optional<double>(region->total.*member);
        };
        const auto range_in = [&](const ResultRegion *region) -> std::optional<Spread> {
            if (region == nullptr) return std::nullopt;
            std::vector<Value> values;
            for (const ResultRow &run : region->total.rows(Scope::run)) values.push_back({run.*member});
            return spread_of(values);
        };
        scope.figures.push_back(compare_numbers(name, unit, of(regions[0]), of(regions[1])));
        scope.figures.back().overlaps = ranges_overlap(range_in(regions[0]), range_in(regions[1]));
    };
    add("Time", "s", &ResultRow::time_s);
    add("Exclusive time", "s", &ResultRow::exclusive_s);
    add("Calls", "", &ResultRow::calls);
    return scope;
}

// A function that had no sample has no time to compare: it may have been inlined, or renamed.
ComparedScope compare_functions(Both<Function> functions, Both<Profile> profiles, const std::string &group) {
    ComparedScope scope{
        group, {}, {{{"Time", "s"}}, {{"Share", "%"}}}, functions[functions[0] != nullptr ? 0 : 1]};
    for (ComparedFigure &compared : scope.figures) {
        std::array<std::optional<Spread>, 2> ranges;
        for (const std::size_t side : {0, 1}) {
            Value &value = side == 0 ? compared.a : compared.b;
            const Function *function = functions.at(side);
            value = absent_from(side);
            if (function == nullptr) continue;
            const Profile &profile = *profiles.at(side);
            const bool is_time = compared.figure.unit == "s", is_whole = profile.coverage() > 0.95;
            const double factor = is_time ? 1 : 100 / profile.split.total();
            value = {factor * function->time_s(), is_whole ? 1 : profile.coverage(), "", !is_whole};
            ranges.at(side) = range_of_estimate(value.number, factor * function->time_error_s);
        }
        compared.overlaps = ranges_overlap(ranges[0], ranges[1]);
    }
    return scope;
}

// The two programs are often builds with different names.
std::vector<Both<Function>> matched_functions(const Profile &a, const Profile &b) {
    return matched<Function>(a.functions, b.functions, [](const Function &function) {
        const bool is_library = contains(function.object, ".so") || function.object.starts_with('[');
        return std::pair(function.symbol, is_library ? function.object : "");
    });
}

void compare_group(Both<ResultGroup> groups, Comparison &comparison) {
    const auto [a, b] = groups;
    std::string name = (a != nullptr ? a : b)->name;
    if (b != nullptr && b->name != name) name += " / " + b->name;
    auto figures =
        matched(list_in(a, &ResultGroup::figures), list_in(b, &ResultGroup::figures),
                [](const Figure &figure) { return std::tuple(figure.is_event, figure.name, figure.unit); });
    std::ranges::stable_partition(
        figures, [](Both<Figure> both) { return !both[both[0] != nullptr ? 0 : 1]->is_event; });
    for (const auto &[of_a, of_b] : figures) {
        if (of_a == nullptr || of_b == nullptr) continue;
        const auto member = of_a->is_event ? &Figure::mode : &Figure::formula;
        if ((of_a->*member).empty() || (of_b->*member).empty() || of_a->*member == of_b->*member) continue;
        comparison.warnings.push_back(
            {"other_definition",
             formatted("{} of {} has the {} {} in A, but {} in B", of_a->name, name,
                       of_a->is_event ? "mode" : "formula", of_a->*member, of_b->*member)});
    }
    const auto total_of = [](const auto *owner) { return owner == nullptr ? nullptr : &owner->total; };
    compare_totals(groups, figures, {total_of(a), total_of(b)},
                   comparison.scopes.emplace_back(ComparedScope{name}));
    for (const auto &regions :
         matched(list_in(a, &ResultGroup::regions), list_in(b, &ResultGroup::regions),
                 [](const ResultRegion &region) { return std::pair(region.name, region.covers_process); })) {
        compare_totals(groups, figures, {total_of(regions[0]), total_of(regions[1])},
                       comparison.scopes.emplace_back(compare_regions(regions, name)));
    }
    const auto &first = comparison.sides[0]->result.profile, &second = comparison.sides[1]->result.profile;
    if (!first || !second || a != comparison.sides[0]->result.groups.data()) return;
    for (const auto &functions : matched_functions(*first, *second)) {
        const bool is_alike = b == comparison.sides[1]->result.groups.data();
        compare_totals(
            groups, figures, {total_of(functions[0]), is_alike ? total_of(functions[1]) : nullptr},
            comparison.scopes.emplace_back(compare_functions(functions, {&*first, &*second}, name)));
    }
}

void compare_groups(const Result &a, const Result &b, Comparison &comparison) {
    if (a.groups.size() == 1 && b.groups.size() == 1)
        return compare_group({a.groups.data(), b.groups.data()}, comparison);
    const auto has_turns = [](const Result &result) {
        return std::ranges::any_of(result.groups,
                                   [&](const auto &group) { return result.has_unscaled_turns(group); });
    };
    if (!a.groups.empty() && !b.groups.empty() && (has_turns(a) || has_turns(b))) {
        comparison.warnings.push_back(
            {"unscaled_turns", "groups took turns, so counts cover only a part of a run; compare the rates"});
    }
    for (const auto &groups :
         matched<ResultGroup>(a.groups, b.groups, [](const auto &group) { return group.name; }))
        compare_group(groups, comparison);
}

// A run that did less of the work looks like a gain.
void warn_of_run(Comparison &comparison, std::string_view name, const Result &result) {
    const auto warn = [&](const std::string &code, const std::string &text) {
        comparison.warnings.push_back({code, formatted("{}: {}", name, text)});
    };
    if (const int status = result.exit_status.value_or(0); status != 0) {
        warn("failed_run",
             formatted("the program failed with status {}, so the changes may only show work left undone",
                       status));
    }
    if (result.is_partial)
        warn("partial_run", "the result is partial, so the changes may only show what it lacks");
    if (const auto text = result.warning_on_short_regions()) warn("short_regions", *text);
    for (const Note &warning : result.warnings) warn(warning.code, warning.text);
    for (const Note &note : result.notes) {
        if (note.code == "time_elsewhere") {
            warn(note.code, note.text);
        } else {
            comparison.notes.push_back({note.code, formatted("{}: {}", name, note.text)});
        }
    }
}

Value elapsed_time_of(const Result &result) {
    return {result.elapsed_s, 1, "", result.job && result.job->is_partial()};
}

std::optional<Spread> range_of_elapsed_times(const Result &result) {
    if (result.runs < 2 || result.groups.empty()) return std::nullopt;
    return time_spread_over(result.groups.front().total.rows(Scope::run));
}

ComparedScope compare_whole_runs(const Result &a, const Result &b) {
    ComparedScope scope{.figures = {{{"Elapsed", "s"},
                                     elapsed_time_of(a),
                                     elapsed_time_of(b),
                                     ranges_overlap(range_of_elapsed_times(a), range_of_elapsed_times(b))}}};
    // The runs of -r leave no spread of these.
    for (const UsageFigure &figure : usage_figures) {
        if (a.usage && b.usage && (((*a.usage).*figure.value).number || ((*b.usage).*figure.value).number))
            scope.figures.push_back(
                {{figure.label, figure.unit}, (*a.usage).*figure.value, (*b.usage).*figure.value});
    }
    return scope;
}

ComparedScope compare_benchmarks(const JsonValue &a, const JsonValue &b) {
    struct Rate {
        const char *key, *name, *unit;
    };
    ComparedScope scope;
    for (const auto &[key, name, unit] : {Rate{"mbyte_per_s", "Bandwidth", "MB/s"},
                                          {"mflop_per_s", "FLOP rate", "MFLOP/s"},
                                          {"mlup_per_s", "Update rate", "MLUP/s"},
                                          {"latency_ns", "Latency", "ns"},
                                          {"size_bytes", "Size", "B"},
                                          {"threads", "Threads", ""}}) {
        if (a[key] || b[key])
            scope.figures.push_back(compare_numbers(name, unit, a[key].number(), b[key].number()));
    }
    const auto range_of = [](const JsonValue &benchmark) -> std::optional<Spread> {
        const auto least = benchmark["lowest_mbyte_per_s"].number(),
                   most = benchmark["highest_mbyte_per_s"].number();
        return least && most ? std::optional(Spread{.min = *least, .max = *most}) : std::nullopt;
    };
    if (a["mbyte_per_s"] && b["mbyte_per_s"])
        scope.figures.front().overlaps = ranges_overlap(range_of(a), range_of(b));
    return scope;
}

std::string file_and_kind(const SavedResult &saved) {
    std::string kind = saved.kind.empty() ? "result" : printable(saved.kind);
    std::ranges::replace(kind, '_', ' ');
    return formatted("{} ({})", in_quotes(saved.file), kind);
}

}  // namespace

std::optional<double> ComparedFigure::change() const {
    if (!a.number || !b.number || has_bound()) return std::nullopt;
    const double share = *a.number == *b.number ? 0 : (*b.number - *a.number) / std::abs(*a.number);
    return std::isfinite(share) ? std::optional(share) : std::nullopt;
}

Comparison compare_results(const SavedResult &a, const SavedResult &b) {
    const bool are_runs = a.is_run() && b.is_run();
    if (!are_runs && (a.kind != "benchmark" || b.kind != "benchmark")) {
        throw Error(
            Fault::invalid, formatted("{} and {} can't be compared", file_and_kind(a), file_and_kind(b)),
            "give two results of stat, mpirun or job show, or two of bench; 'hwtally calibrate check' "
            "compares a node with a calibration");
    }
    Comparison comparison{{&a, &b}};
    warn_of_run(comparison, "A", a.result);
    warn_of_run(comparison, "B", b.result);
    comparison.scopes.push_back(are_runs ? compare_whole_runs(a.result, b.result)
                                         : compare_benchmarks(a.root(), b.root()));
    compare_groups(a.result, b.result, comparison);
    return comparison;
}

Document comparison_document(const Comparison &comparison) {
    Document figures = Document::array();
    for (const ComparedScope &scope : comparison.scopes) {
        for (const ComparedFigure &compared : scope.figures) {
            figures.push_back(
                {{"group", scope.group},
                 {"region", scope.region},
                 {"function", scope.function == nullptr ? Document() : Document(scope.function->name)},
                 {"object", scope.function == nullptr ? Document() : Document(scope.function->object)},
                 {"kind", compared.figure.is_event ? "event" : "metric"},
                 {"name", compared.figure.name},
                 {"a", value_document(compared.a, compared.figure.unit)},
                 {"b", value_document(compared.b, compared.figure.unit)},
                 {"change", compared.change()},
                 {"within_spread", compared.overlaps}});
        }
    }
    Document document = new_document("comparison", {{"a", comparison.sides[0]->file},
                                                    {"b", comparison.sides[1]->file},
                                                    {"warnings", texts_of(comparison.warnings)},
                                                    {"notes", texts_of(comparison.notes)}});
    append_member(document, "figures", std::move(figures));
    return document;
}

}  // namespace hwtally::cli
