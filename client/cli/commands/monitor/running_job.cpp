#include "client/cli/commands/monitor/running_job.hpp"

#include <algorithm>
#include <map>

#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/jobs/job_result.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/text.hpp"
#include "groups/verdict.hpp"

namespace hwtally::cli {
namespace {

Role role_in(const hwtally_group &definition, const hwtally_value &value) {
    const Role named = role_by_name(value.name, value.unit);
    const auto counts_all = [](const hwtally_event *event) { return counts_all_precisions(event->name); };
    // This saves parsing the formulas.
    if (named == Role::none || std::ranges::none_of(items(definition.events), counts_all)) return named;
    const Group group = counted_group_of(definition).group;
    const auto metric = std::ranges::find(group.metrics, value.name, &Metric::name);
    return metric == group.metrics.end() ? named : role_of(group, *metric);
}

ResultRow row_as_evaluated(const hwtally_row &record, Scope scope) {
    ResultRow row{scope, {.cpu = scope == Scope::cpu ? record.cpu : -1}, seconds_of(record.time_ns)};
    for (const auto values :
         {std::span(record.events, record.event_count), std::span(record.metrics, record.metric_count)}) {
        for (const hwtally_value *value : values)
            row.values.push_back(value->reason == nullptr ? Value{value->value, value->coverage} : Value());
    }
    const Row raw = row_of(record);
    for (std::size_t e = 0; e < raw.counts.size(); ++e)
        row.values[e].is_lower_bound = raw.counts[e].value().is_lower_bound;
    return row;
}

// With the daemon's values: evaluating every job's formulas again would slow each scrape.
std::vector<ResultGroup> groups_as_evaluated(const hwtally_groups &definitions,
                                             const hwtally_reading &reading) {
    std::vector<ResultGroup> groups;
    for (std::size_t g = 0; g < std::min(definitions.count, reading.group_count); ++g) {
        const hwtally_row &total = *reading.groups[g]->total;
        ResultGroup group{.name = definitions.items[g]->name, .total = row_as_evaluated(total, Scope::total)};
        for (const hwtally_value *event : std::span(total.events, total.event_count))
            group.figures.push_back({event->name, event->unit, true});
        for (const hwtally_value *metric : std::span(total.metrics, total.metric_count))
            group.figures.push_back({.name = metric->name,
                                     .unit = metric->unit,
                                     .role = role_in(*definitions.items[g], *metric)});
        for (const hwtally_row *cpu : std::span(reading.groups[g]->cpus, reading.groups[g]->cpu_count))
            group.total.add(row_as_evaluated(*cpu, Scope::cpu)).values.resize(group.figures.size());
        groups.push_back(std::move(group));
    }
    return groups;
}

}  // namespace

RunningJob::RunningJob(const hwtally_job &record)
    : JobNode(job_node_of(record)), started_unix_ns(record.started_unix_ns) {
    for (const hwtally_job_cpu *cpu : std::span(record.cpus, record.cpu_count)) {
        if (cpu->is_current) current_cpus.push_back(static_cast<int>(cpu->cpu));
    }
    if (record.total != nullptr) totals = groups_as_evaluated(record.groups, *record.total);
    if (record.latest != nullptr && counting == "on")
        latest = groups_as_evaluated(record.groups, *record.latest);
}

std::optional<double> RunningJob::rate(Role role, int cpu) const {
    std::optional<double> found;
    for (const ResultGroup &group : latest ? std::span(*latest) : std::span<const ResultGroup>()) {
        const auto rows = cpu < 0 ? std::span(&group.total, 1) : group.total.rows(Scope::cpu);
        const auto row =
            std::ranges::lower_bound(rows, cpu, {}, [](const ResultRow &each) { return each.id.cpu; });
        if (row == rows.end() || row->id.cpu != cpu || row->time_s.value_or(0) == 0) continue;
        for (std::size_t f = 0; f < group.figures.size(); ++f) {
            if (group.figures[f].role == role && is_well_covered(row->values[f]))
                found = row->values[f].number;
        }
    }
    return found;
}

std::optional<double> RunningJob::ipc(int cpu) const {
    const double cpi = rate(Role::cpi, cpu).value_or(0);
    return cpi > 0 ? std::optional(1 / cpi) : std::nullopt;
}

std::optional<double> RunningJob::mflop_per_s() const {
    std::optional<double> sum;
    if (const auto mixed = rate(Role::mixed_flop_rate)) return mixed;
    for (const Role precision : {Role::dp_flop_rate, Role::sp_flop_rate}) {
        const auto counts_it = [&](const ResultGroup &group) {
            return std::ranges::count(group.figures, precision, &Figure::role) > 0;
        };
        if (std::ranges::none_of(totals, counts_it)) continue;
        if (!rate(precision)) return std::nullopt;
        sum = sum.value_or(0) + rate(precision).value_or(0);
    }
    return sum;
}

std::vector<RunningJob> running_jobs(DaemonLink &link, bool with_cpus) {
    const unsigned flags = HWTALLY_JOBS_WITH_COUNTS | (with_cpus ? HWTALLY_JOBS_WITH_CPUS : 0);
    const auto listed = link.ask<hwtally_jobs>(hwtally_list_jobs, flags, 0U, std::uint64_t{0});
    std::vector<RunningJob> jobs;
    for (const hwtally_job *job : items(*listed)) jobs.emplace_back(*job);
    return jobs;
}

std::vector<RunningJob> jobs_ended_lately(DaemonLink &link, std::chrono::seconds within) {
    std::vector<RunningJob> jobs;
    for (std::uint64_t before_ns = UINT64_MAX;; before_ns = jobs.back().started_unix_ns) {
        const auto listed = link.ask<hwtally_jobs>(hwtally_list_recent_jobs, 0U, within.count(), before_ns);
        for (const hwtally_job *job : items(*listed)) jobs.emplace_back(*job);
        if (listed->count < 1000) return jobs;
    }
}

bool is_well_covered(const Value &value) {
    return value.number && value.coverage >= Rates::least_coverage;
}

}  // namespace hwtally::cli
