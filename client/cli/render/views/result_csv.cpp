#include "client/cli/render/views/result_csv.hpp"

#include "client/cli/render/model/cells.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

std::string id_cell(int id) {
    return id < 0 ? "" : std::to_string(id);
}

// Writes the lines of one place: the columns that say where a figure belongs.
struct CsvPlace {
    const LineSink &sink;
    const MpiRun *mpi = nullptr;
    const ResultGroup *group = nullptr;
    std::string scope = {}, run = {}, t_s = {}, region = {};
    RowId id = {};
    bool has_profile = false;
    const Function *function = nullptr;

    // Within a rank, every line names it.
    CsvPlace inner(const std::string &inner_scope, const RowId &inner_id = {}) const {
        CsvPlace place = *this;
        place.scope = inner_scope;
        place.id = inner_id;
        if (inner_id.rank < 0) place.id.rank = id.rank;
        return place;
    }

    void line(const std::string &kind, const std::string &name, const std::string &unit, const Value &value,
              const Figure &figure = {}, std::optional<double> error = {}) const {
        Cells cells{scope, group == nullptr ? "" : group->name, run, t_s, id_cell(id.cpu), region};
        cells.insert(cells.end(),
                     {id_cell(id.pid), id_cell(id.tid), kind, name, exact(value.number), unit,
                      value.number && scope != "imbalance" ? exact(value.coverage) : "",
                      value.number && value.is_lower_bound ? "at least" : value.reason, figure.shared_by});
        if (mpi != nullptr) {
            const Result *rank = mpi->find(id.rank);
            cells.insert(cells.end(), {id_cell(id.rank), rank == nullptr ? "" : rank->origin.host});
        }
        cells.push_back(figure.mode);
        if (has_profile) {
            cells.insert(cells.end(),
                         {function == nullptr ? "" : function->name,
                          function == nullptr ? "" : function->object, value.number ? exact(error) : ""});
        }
        sink(cells);
    }

    void values(const ResultRow &row) const {
        line("time", "time", "s", row.time());
        for (std::size_t f = 0; f < group->figures.size(); ++f) {
            const Figure &figure = group->figures[f];
            line(figure.is_event ? "event" : "metric", figure.name, figure.unit, row.values[f], figure,
                 f < row.errors.size() ? row.errors[f] : std::nullopt);
        }
    }

    void values_of_parts(const ResultRow &row, Scope wanted, const std::string &name) const {
        for (const ResultRow &part : row.rows(wanted)) inner(name, part.id).values(part);
    }
};

void emit_imbalances(const CsvPlace &at, std::span<const ResultRow> ranks) {
    const auto emit = [&](const char *kind, const std::string &name, const std::optional<Spread> &spread) {
        if (const auto imbalance = spread ? spread->imbalance() : std::nullopt)
            at.inner("imbalance").line(kind, name, "", {imbalance});
    };
    emit("time", "time", time_spread_over(ranks));
    for (std::size_t f = 0; f < at.group->figures.size(); ++f) {
        const Figure &figure = at.group->figures[f];
        if (figure.shared_by.empty())
            emit(figure.is_event ? "event" : "metric", figure.name, spread_over(ranks, f));
    }
}

void emit_region_row(const CsvPlace &at, const ResultRow &row) {
    at.line("calls", "calls", "", {static_cast<double>(row.calls), 1});
    at.line("time", "exclusive", "s", {row.exclusive_s, 1});
    at.values(row);
    if (row.scope == Scope::thread) return;
    at.line("status", "too_short", "", {row.is_too_short ? 1 : 0, 1});
    if (row.imbalance) at.line("status", "imbalance", "", {row.imbalance, 1});
}

void emit_region(CsvPlace at, const ResultRegion &region) {
    at.region = region.name;
    emit_region_row(at.inner("region"), region.total);
    std::size_t runs = 0;
    for (const ResultRow &row : region.total.parts) {
        CsvPlace part = at.inner(row.scope == Scope::rank  ? "rank_region"
                                 : row.scope == Scope::run ? "run_region"
                                                           : "thread",
                                 row.id);
        if (row.scope == Scope::run) part.run = std::to_string(++runs);
        emit_region_row(part, row);
    }
    emit_imbalances(at, region.total.rows(Scope::rank));
}

void emit_costs(const CsvPlace &at, const ResultRow &row) {
    at.values_of_parts(row, Scope::pair_cost, "pair_cost");
    at.values_of_parts(row, Scope::process_pair_cost, "process_pair_cost");
}

void emit_group(CsvPlace at, const ResultGroup &group) {
    at.group = &group;
    at.inner("total").values(group.total);
    at.values_of_parts(group.total, Scope::cpu, "cpu");
    for (const ResultRegion &region : group.regions) emit_region(at, region);
    emit_costs(at, group.total);
    emit_imbalances(at, group.total.rows(Scope::rank));
    for (const ResultRow &rank : group.total.rows(Scope::rank)) {
        const CsvPlace in_rank = at.inner("rank", rank.id);
        in_rank.values(rank);
        in_rank.values_of_parts(rank, Scope::cpu, "cpu");
        emit_costs(in_rank, rank);
    }
    std::size_t runs = 0;
    for (const ResultRow &run : group.total.rows(Scope::run)) {
        at.run = std::to_string(++runs);
        at.inner("run").values(run);
    }
}

void emit_roofline_point(CsvPlace at, const RooflinePoint &point) {
    at.region = point.region.value_or("");
    const char *kind = point.is_declared ? "declared" : "counted";
    at.line(kind, "FLOP rate", "MFLOP/s", {point.mflop_per_s, point.coverage});
    at.line(kind, "bandwidth", "MB/s", {point.mbyte_per_s, point.coverage});
    at.line(kind, "share", "",
            point.roof ? Value{point.roof->share, point.coverage, "bound by " + point.roof->bound}
                       : Value::missing(point.reason));
    if (point.roof && point.roof->most_share)
        at.line(kind, "share at most", "", {point.roof->most_share, point.coverage});
}

// Of the whole result, or of one rank.
void emit_gpus(const CsvPlace &at, const std::vector<GpuUsage> &gpus) {
    for (const GpuUsage &gpu : gpus) {
        const std::string name = formatted("{}{}{}", gpu.host, gpu.host.empty() ? "" : ":", gpu.index);
        at.line("gpu_use", name, "", gpu.use);
        at.line("gpu_peak_memory", name, "B", gpu.peak_memory);
        at.line("gpu_energy", name, "J", gpu.energy);
    }
}

void emit_outcome(const CsvPlace &at, const Result &result) {
    for (const RooflinePoint &point : result.roofline.points)
        emit_roofline_point(at.inner("roofline"), point);
    at.line("time", "elapsed", "s", {result.elapsed_s, 1});
    if (result.exit_status) at.line("status", "exit_status", "", {*result.exit_status, 1});
    at.line("status", "partial", "", {result.is_partial ? 1 : 0, 1});
    for (const UsageFigure &figure : usage_figures) {
        if (result.usage) at.line("usage", figure.name, figure.unit, (*result.usage).*figure.value);
    }
    if (result.usage) emit_gpus(at, result.usage->gpus);
    for (const Note &finding : result.findings)
        at.line("finding", finding.code, "", Value::missing(finding.text));
    for (const Note &warning : result.warnings) at.line("warning", "", "", Value::missing(warning.text));
    for (const Note &note : result.notes) at.line("note", "", "", Value::missing(note.text));
}

void emit_profile(const CsvPlace &at, const ResultGroup &group, const Profile &profile) {
    const auto emit_split = [&](const CsvPlace &place, const TimeSplit &split) {
        for (const Category category : all_categories)
            place.line("split", name_of(category), "s", {split[category], profile.coverage()});
    };
    emit_split(at.inner("profile"), profile.split);
    for (const TimedPart &rank : profile.ranks()) emit_split(at.inner("profile_rank", rank.id), rank.split);
    for (const TimedPart &thread : profile.threads)
        emit_split(at.inner("profile_thread", thread.id), thread.split);
    for (const Function &function : profile.functions) {
        CsvPlace in = at.inner("function");
        in.group = &group;
        in.function = &function;
        in.line("time", "share", "", {function.share, profile.coverage()}, {},
                function.time_error_s / profile.split.total());
        in.values(function.total);
    }
}

void emit_job(const CsvPlace &at, const Job &job) {
    at.line("account", "cpu_time", "s", job.cpu_time);
    at.line("account", "peak_memory", "B", job.peak_memory);
    for (std::size_t a = 0; a < account_count; ++a)
        at.line("account", job_account_names[a].name, job_account_names[a].unit, job.accounts[a]);
    at.line("account", "held_core_time", "s", {job.tally.held_core_s, 1});
    at.line("account", "used_core_time", "s", {job.tally.used_core_s, 1});
    at.line("account", "energy", "J", job.tally.energy);
    emit_gpus(at, job.gpus);
    const JobGaps gaps = job.summed_gaps();
    for (const auto &[cause, ns] : gaps.ns_by_cause) at.line("gap", cause, "s", {seconds_of(ns), 1});
    if (gaps.elsewhere_ns > 0) at.line("gap", "elsewhere", "s", {seconds_of(gaps.elsewhere_ns), 1});
    for (const JobFinding &finding : job.verdict) at.line("verdict", finding.kind, "", {finding.value, 1});
    for (const std::string &node : job.missing_nodes)
        at.line("missing_node", node, "", Value::missing("no record"));
}

}  // namespace

Cells csv_columns(bool has_ranks, bool has_profile) {
    Cells columns{"scope", "group", "run",   "t_s",  "cpu",      "region", "pid",      "tid",
                  "kind",  "name",  "value", "unit", "coverage", "reason", "shared_by"};
    if (has_ranks) columns.insert(columns.end(), {"rank", "host"});
    columns.emplace_back("mode");
    if (has_profile) columns.insert(columns.end(), {"function", "object", "error"});
    return columns;
}

void emit_sample_csv(const ResultGroup &group, const Sample &sample, const LineSink &sink,
                     const MpiRun *mpi) {
    const CsvPlace at{.sink = sink,
                      .mpi = mpi,
                      .group = &group,
                      .scope = "sample",
                      .t_s = exact(sample.t_s),
                      .id = sample.total.id};
    at.values(sample.total);
    at.values_of_parts(sample.total, Scope::cpu, "sample");
}

void emit_totals_csv(const Result &result, const LineSink &sink) {
    const CsvPlace whole{.sink = sink,
                         .mpi = result.mpi ? &*result.mpi : nullptr,
                         .scope = "result",
                         .has_profile = result.profile.has_value()};
    for (const ResultGroup &group : result.groups) emit_group(whole, group);
    if (result.profile) emit_profile(whole, result.groups.at(0), *result.profile);
    emit_outcome(whole, result);
    if (result.job) emit_job(whole, *result.job);
    if (!result.mpi) return;
    for (const Result &rank : result.mpi->ranks)
        emit_outcome(whole.inner("rank_result", {.rank = rank.origin.rank.value_or(0)}), rank);
}

void emit_result_csv(const Result &result, const LineSink &sink) {
    sink(csv_columns(result.mpi.has_value(), result.profile.has_value()));
    result.for_each_sample([&](const Sample &sample) {
        emit_sample_csv(result.groups[sample.group], sample, sink, result.mpi ? &*result.mpi : nullptr);
    });
    emit_totals_csv(result, sink);
}

}  // namespace hwtally::cli
