#include "client/cli/commands/monitor/running_job.hpp"

#include <pwd.h>

#include <algorithm>
#include <map>

#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/jobs/job_result.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/text.hpp"
#include "groups/verdict.hpp"

namespace hwtally::cli {
namespace {

std::string user_name(uid_t uid) {
    static std::map<uid_t, std::string> known;  // the name service may be across the network
    const auto [entry, is_new] = known.try_emplace(uid);
    if (is_new) {
        const passwd *user = getpwuid(uid);
        entry->second = user != nullptr ? valid_utf8(user->pw_name) : std::to_string(uid);
    }
    return entry->second;
}

}  // namespace

RunningJob::RunningJob(const hwtally_job &record)
    : JobNode(job_node_of(record)), user(user_name(record.uid)), started_unix_ns(record.started_unix_ns) {
    for (const hwtally_job_cpu *cpu : std::span(record.cpus, record.cpu_count)) {
        if (cpu->is_current) current_cpus.push_back(static_cast<int>(cpu->cpu));
    }
    if (record.latest != nullptr && counting == "on") latest.emplace();
    const Reading sums = record.total != nullptr ? reading_of(*record.total) : Reading();
    const Reading turns = latest ? reading_of(*record.latest) : Reading();
    for (std::size_t g = 0; g < std::min(sums.groups.size(), record.groups.count); ++g) {
        const CountedGroup counted = counted_group_of(*record.groups.items[g]);
        totals.emplace_back(group_without_rows(counted)).total = evaluated(counted, sums.groups[g].total);
        if (g < turns.groups.size())
            latest->emplace_back(totals.back()).total = evaluated(counted, turns.groups[g]);
    }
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

bool is_well_covered(const Value &value) {
    return value.number && value.coverage >= Rates::least_coverage;
}

}  // namespace hwtally::cli
