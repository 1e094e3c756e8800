#include "client/cli/result/row_fields.hpp"

#include <cmath>

#include "client/cli/result/result_json.hpp"
#include "common/text/format.hpp"
#include "groups/region_tree.hpp"

namespace hwtally::cli {
namespace {

using Figures = std::vector<Figure>;

const char *list_of(const Figure &figure) {
    return figure.is_event ? "events" : "metrics";
}

void count_fields(FieldIo &io, Count &count) {
    const auto field = [&](const char *key, auto &member) {
        if (count.reason.empty()) return io(key, member);
        io.derived(key, [] { return nullptr; });
    };
    field("raw", count.raw);
    field("running_ns", count.running_ns);
    field("missed_ns", count.missed_ns);
    field("missed_estimate", count.missed_estimate);
    field("blind_ns", count.blind_ns);
}

void write_values(FieldIo &io, const Figures &figures, ResultRow &row) {
    for (const bool of_events : {true, false}) {
        io.object(of_events ? "events" : "metrics", [&](FieldIo &named) {
            for (std::size_t i = 0; i < figures.size(); ++i) {
                if (figures[i].is_event != of_events) continue;
                named.object(figures[i].name.c_str(), [&](FieldIo &entry) {
                    value_fields(entry, row.values[i], figures[i].unit);
                    entry.nullable("shared_by", for_writing(figures[i].shared_by));
                    if (i < row.errors.size()) entry("error", row.errors[i]);
                    if (i < row.counts.size()) count_fields(entry, row.counts[i]);
                });
            }
        });
    }
}

void read_values(const JsonValue &json, const Figures &figures, ResultRow &row) {
    const JsonValue events = json["events"], metrics = json["metrics"];
    std::size_t event_count = 0;
    row.values.reserve(figures.size());
    for (const Figure &figure : figures) {
        const std::size_t place = figure.is_event ? event_count++ : row.values.size() - event_count;
        FieldIo entry((figure.is_event ? events : metrics).member(figure.name, place));
        Value &value = row.values.emplace_back();
        value_fields(entry, value, figure.unit);
        if (row.scope == Scope::function) entry("error", row.errors.emplace_back());
        if (!figure.is_event || !entry.input().has("raw")) continue;
        const std::string reason = entry.input()["raw"] ? "" : value.number ? "not counted" : value.reason;
        count_fields(entry,
                     row.counts.emplace_back(reason.empty() ? Count() : Count::missing(reason, value.code)));
    }
    if (row.counts.size() != event_count) row.counts.clear();
}

void thread_id_fields(FieldIo &io, RowId &id) {
    io.nullable("pid", id.pid, -1);
    io.nullable("tid", id.tid, -1);
    if (io.is_reading() || id.rank >= 0) io("rank", id.rank);
}

void call_fields(FieldIo &io, ResultRow &row) {
    io("calls", row.calls);
    io("exclusive_s", row.exclusive_s);
    if (row.scope == Scope::thread) return;
    io("thread_count", row.thread_count);
    io("imbalance", row.imbalance);
    io("too_short", row.is_too_short);
}

void row_fields(FieldIo &io, const Figures &figures, ResultRow &row) {
    if (row.scope == Scope::cpu) io.nullable("cpu", row.id.cpu, -1);
    if (row.scope == Scope::thread) {
        thread_id_fields(io, row.id);
        io.nullable("pinned_cpu", row.id.cpu, -1);
        call_fields(io, row);
    }
    if (row.scope == Scope::rank) {
        io.nullable("rank", row.id.rank, -1);
        io("host", row.id.name);
    }
    io("time_s", row.time_s);
    io.is_reading() ? read_values(io.input(), figures, row) : write_values(io, figures, row);
}

// The list of a row's parts of one scope. more lists what each has besides a row's fields.
void parts_field(FieldIo &io, const char *key, const Figures &figures, ResultRow &whole, Scope scope,
                 const std::function<void(FieldIo &, ResultRow &)> &more = {}) {
    io.objects(
        key, whole.rows(scope), [&](const JsonValue &) -> ResultRow & { return whole.add({scope}); },
        [&](FieldIo &inner, const ResultRow &part) {
            row_fields(inner, figures, for_writing(part));
            if (more) more(inner, for_writing(part));
        });
}

void pair_cost_fields(FieldIo &io, const Figures &figures, ResultRow &whole) {
    for (const Scope scope : {Scope::pair_cost, Scope::process_pair_cost}) {
        const auto list = [&](FieldIo &inner) {
            row_fields(inner, figures,
                       io.is_reading() ? whole.add({scope}) : for_writing(whole.rows(scope)[0]));
        };
        io.object(scope == Scope::pair_cost ? "pair_cost" : "process_pair_cost", list,
                  !whole.rows(scope).empty());
    }
}

// An entry for each figure, from how it spreads over the rows; null if no row has a number.
Document spreads_document(const Figures &figures, std::span<const ResultRow> rows, Document document,
                          const std::function<Document(const Spread &, const Figure &)> &entry) {
    document["events"] = document["metrics"] = Document::object();
    for (std::size_t i = 0; i < figures.size(); ++i) {
        const auto spread = spread_over(rows, i);
        append_member(document[list_of(figures[i])], figures[i].name,
                      spread ? entry(*spread, figures[i]) : Document());
    }
    return document;
}

Document over_runs_document(const Figures &figures, std::span<const ResultRow> runs) {
    if (runs.empty()) return {};
    return spreads_document(figures, runs, {{"events", nullptr}},
                            [](const Spread &spread, const Figure &) -> Document {
                                return {{"runs", spread.count},
                                        {"mean", spread.mean},
                                        {"deviation", spread.deviation},
                                        {"min", spread.min},
                                        {"max", spread.max}};
                            });
}

Document over_ranks_document(const Figures &figures, std::span<const ResultRow> ranks) {
    const auto entry = [&](const Spread &spread, const Figure &figure) -> Document {
        const auto imbalance = figure.shared_by.empty() ? spread.imbalance() : std::nullopt;
        return {{"ranks", spread.count}, {"min", spread.min}, {"min_rank", ranks[spread.min_index].id.rank},
                {"mean", spread.mean},   {"max", spread.max}, {"max_rank", ranks[spread.max_index].id.rank},
                {"imbalance", imbalance}};
    };
    const auto time = time_spread_over(ranks);
    return spreads_document(figures, ranks,
                            {{"time_s", time ? entry(*time, {}) : Document()}, {"events", nullptr}}, entry);
}

// Only an MPI run has these.
void rank_fields(FieldIo &io, const Figures &figures, ResultRow &total,
                 const std::function<void(FieldIo &, ResultRow &)> &more) {
    if (!io.is_reading() && total.rows(Scope::rank).empty()) return;
    io.derived("over_ranks", [&] { return over_ranks_document(figures, total.rows(Scope::rank)); });
    parts_field(io, "ranks", figures, total, Scope::rank, more);
}

void figure_fields(FieldIo &io, Figure &figure) {
    io.derived("name", [&] { return figure.name; });
    io.derived("unit", [&] { return figure.unit; });
    if (figure.is_event) {
        io("variables", figure.variables);
        io("scale", figure.scale);
        io.nullable("mode", figure.mode);
        io.nullable("shared_by", figure.shared_by);
        io("shared_cpus", figure.shared_cpus);
        return io.nullable("source", figure.source);
    }
    io("formula", figure.formula);
    if (io.is_reading() && !io.input().has("role"))
        figure.role = figure.formula == "time" ? Role::time : role_by_name(figure.name, figure.unit);
    io.choice("role", figure.role,
              {"", "time", "uncounted", "dp_flop_rate", "sp_flop_rate", "mixed_flop_rate", "memory_bandwidth",
               "package_power", "dram_power", "clock", "cpi"});
}

// All that is needed to evaluate the raw counts again.
void definition_fields(FieldIo &io, ResultGroup &group) {
    io("summary", group.summary);
    io.nullable("file", group.file);
    const std::span all(group.figures);
    for (const bool of_events : {true, false}) {
        const auto figures = of_events ? all.first(group.event_count()) : all.subspan(group.event_count());
        Figure unused;
        const auto named = [&](const JsonValue &entry) -> Figure & {
            const auto found = std::ranges::find(figures, entry["name"].text(), &Figure::name);
            return found == figures.end() ? unused : *found;
        };
        io.objects(of_events ? "events" : "metrics", figures, named, figure_fields);
    }
    io.object("constants", [&](FieldIo &constants) {
        for (const auto &[name, value] : constants.input().members()) {
            if (const auto number = value.number()) group.constants[name] = *number;
        }
        for (const auto &constant : group.constants)
            constants.derived(constant.first.c_str(), [&] { return constant.second; });
    });
}

void marker_fields(FieldIo &io, ResultGroup &group) {
    MarkerFacts &facts = group.markers ? *group.markers : group.markers.emplace();
    pair_cost_fields(io, group.figures, group.total);
    io("host_cpus", facts.host_cpus);
    if (io.input()["total_covers"]) facts.total_covers.emplace();
    if (!facts.total_covers) return io.derived("total_covers", [] { return nullptr; });
    std::vector<RowId> &covered = *facts.total_covers;
    io.objects(
        "total_covers", covered, [&](const JsonValue &) -> RowId & { return covered.emplace_back(); },
        thread_id_fields);
}

// A file names a region's parent. Regions of threads and of processes may have the same name, and 0.1.0 did
// not save which it is.
void link_regions(const std::vector<JsonValue> &saved, std::vector<ResultRegion> &regions) {
    std::map<std::pair<std::string, bool>, std::size_t> places;
    for (std::size_t i = 0; i < regions.size(); ++i)
        places.try_emplace({regions[i].name, regions[i].covers_process}, i);
    RegionLinker linker(regions);
    for (std::size_t i = 0; i < regions.size(); ++i) {
        if (!saved[i]["parent"]) continue;
        const std::string name = saved[i]["parent"].text();
        const JsonValue scope = saved[i]["parent_scope"];
        const bool is_of_process = scope ? scope.text() == "process" : regions[i].covers_process;
        auto parent = places.find({name, is_of_process});
        if (parent == places.end() || parent->second == i) parent = places.find({name, !is_of_process});
        if (parent != places.end()) linker.set_parent(i, parent->second);
    }
}

void active_fields(FieldIo &io, ActiveTimes &active) {
    io("exact", active.is_exact);
    io.objects(
        "periods", active.periods,
        [&](const JsonValue &) -> Interval & { return active.periods.emplace_back(); },
        [](FieldIo &inner, Interval &period) {
            inner("begin_ns", period.begin);
            inner("end_ns", period.end);
        });
}

void regions_field(FieldIo &io, ResultGroup &group) {
    io.objects(
        "regions", group.regions,
        [&](const JsonValue &) -> ResultRegion & { return group.regions.emplace_back(); },
        [&](FieldIo &inner, ResultRegion &region) { region_fields(inner, group, region); });
    if (io.is_reading()) link_regions(io.input()["regions"].items(), group.regions);
}

}  // namespace

void value_fields(FieldIo &io, Value &value, const std::string &unit) {
    const double number = value.number.value_or(0.5);
    if (!io.is_reading() && number == std::floor(number) && std::abs(number) < 0x1p63) {
        io.derived("value", [&] { return static_cast<std::int64_t>(number); });
    } else {
        io("value", value.number);
    }
    if (io.is_reading() && value.number) value.coverage = 1;
    io.derived("unit", [&] { return unit; });
    io("coverage", value.coverage);
    io.nullable("reason", value.reason);
    if (value.number) io.choice("code", value.is_lower_bound, {"", "lower_bound"});
    if (!value.number)
        io.choice("code", value.code, {"", name_of(ReasonCode::no_turn), name_of(ReasonCode::impossible)});
    if (!io.is_reading()) return;
    value.coverage = value.number ? std::clamp(value.coverage, 0.0, 1.0) : 0;
    if (!value.number && value.reason.empty()) value.reason = "the result does not have it";
}

void total_field(FieldIo &io, const Figures &figures, ResultRow &total) {
    if (io.is_reading()) io.input().required("total");
    io.object("total", [&](FieldIo &inner) { row_fields(inner, figures, total); });
}

void region_fields(FieldIo &io, const ResultGroup &group, ResultRegion &region) {
    if (io.is_reading()) io.input().required("name");
    io("name", region.name);
    io.choice("scope", region.covers_process, {"thread", "process"});
    io.derived("parent",
               [&] { return region.parent ? Document(group.regions[*region.parent].name) : Document(); });
    io.derived("parent_scope", [&] {
        return !region.parent ? Document()
                              : Document(group.regions[*region.parent].covers_process ? "process" : "thread");
    });
    io("has_other_parents", region.has_other_parents);
    if (io.is_reading()) region.total.thread_count = io.input()["threads"].items().size();
    call_fields(io, region.total);
    std::vector<std::uint64_t> span;
    if (region.span) span = {region.span->begin, region.span->end};
    io.nullable("span_ns", span);
    if (io.is_reading() && span.size() == 2) region.span = Interval{span[0], span[1]};
    total_field(io, group.figures, region.total);
    parts_field(io, "threads", group.figures, region.total, Scope::thread);
    rank_fields(io, group.figures, region.total, call_fields);
    if (io.is_reading() || !region.total.rows(Scope::run).empty()) {
        parts_field(io, "runs", group.figures, region.total, Scope::run, call_fields);
        io.derived("spread",
                   [&] { return over_runs_document(group.figures, region.total.rows(Scope::run)); });
    }
    if (io.is_reading() || !region.active.periods.empty())
        io.object("active", [&](FieldIo &inner) { active_fields(inner, region.active); });
}

void sample_fields(FieldIo &io, const Figures &figures, Sample &sample) {
    if (io.is_reading()) io.input().required("t_s");
    io("t_s", sample.t_s);
    total_field(io, figures, sample.total);
    if (io.is_reading() ? io.input().has("rank") : sample.total.id.rank >= 0)
        io("rank", sample.total.id.rank);
    parts_field(io, "cpus", figures, sample.total, Scope::cpu);
}

void group_fields(FieldIo &io, ResultGroup &group, std::optional<std::size_t> number) {
    const Figures &figures = group.figures;
    if (io.is_reading()) io.input().required("name");
    io("name", group.name);
    total_field(io, figures, group.total);
    parts_field(io, "cpus", figures, group.total, Scope::cpu);
    if (number) io.derived("regions", [&] { return array_placeholder(2 * *number + 1); });
    if (!number) regions_field(io, group);
    io.object(
        "markers", [&](FieldIo &inner) { marker_fields(inner, group); }, group.markers.has_value());
    io.derived("samples", [&] { return number ? array_placeholder(2 * *number) : Document::array(); });
    parts_field(io, "runs", figures, group.total, Scope::run);
    io.derived("spread", [&] { return over_runs_document(figures, group.total.rows(Scope::run)); });
    io.object("definition", [&](FieldIo &inner) { definition_fields(inner, group); });
    rank_fields(io, figures, group.total, [&](FieldIo &inner, ResultRow &rank) {
        parts_field(inner, "cpus", figures, rank, Scope::cpu);
        pair_cost_fields(inner, figures, rank);
    });
}

Figures read_figures(const JsonValue &row) {
    constexpr std::size_t most_figures = 2000;
    Figures figures;
    for (const bool is_event : {true, false}) {
        for (const auto &[name, value] : row.required(is_event ? "events" : "metrics").members())
            figures.push_back({name, value["unit"].text(), is_event, value["shared_by"].text()});
    }
    if (figures.size() > most_figures) row.refuse(formatted("has over {} events and metrics", most_figures));
    for (Figure &figure : figures)
        figure.role = figure.is_event ? Role::none : role_by_name(figure.name, figure.unit);
    return figures;
}

}  // namespace hwtally::cli
