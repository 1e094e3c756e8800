#include <pwd.h>

#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/jobs/job_result.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// An account that was last read early is too low; it is no estimate.
Value account_value(const hwtally_value &record) {
    if (record.reason != nullptr) return Value::missing(record.reason);
    return {record.value, record.coverage, "", record.coverage < 0.999};
}

std::vector<JobFinding> verdict_of(const hwtally_job &job) {
    std::vector<JobFinding> verdict;
    const bool was_watched = core_use_of(job).is_known();  // records of 0.1.0 judge regardless
    for (const auto *finding : std::span(job.verdict, job.finding_count)) {
        if (!was_watched && std::string_view(finding->kind) != "cpu_use") continue;
        if (!std::string_view(finding->kind).starts_with("compute_share") || job.ceilings == nullptr ||
            job.total == nullptr) {
            verdict.push_back({finding->kind, finding->value, finding->text});
        } else if (std::string_view(finding->kind) == "compute_share") {
            // Records of 0.1.0 take FLOPs of unknown precision for those that the group is named after.
            Rates rates;
            for (std::size_t g = 0; g < job.groups.count; ++g) {
                const CountedGroup counted = counted_group_of(*job.groups.items[g]);
                rates.add(counted, counted.evaluate(row_of(*job.total->groups[g]->total)));
            }
            std::ranges::move(
                compute_findings(rates, {job.ceilings->dp_mflop_per_s, job.ceilings->sp_mflop_per_s}),
                std::back_inserter(verdict));
        }
    }
    return verdict;
}

Value figure_value(const hwtally_value &record) {
    if (record.reason != nullptr) return Value::missing(record.reason);
    return {record.value, record.coverage, "", std::string_view(record.reason_code) == "lower_bound"};
}

void add_what_else_it_used(const hwtally_job &job, JobNode &node) {
    if (const auto *told = job.description) {
        node.description = {told->name,       told->account,    told->partition, told->array_id,
                            told->array_task, told->exit_state, told->exit_code};
    }
    for (std::size_t a = 0; a < std::min<std::size_t>(job.account_count, account_count); ++a)
        node.accounts[a] = figure_value(*job.accounts[a]);
    for (const auto *gpu : std::span(job.gpus, job.gpu_count)) {
        node.gpus.push_back({gpu->index, gpu->uuid, gpu->name, gpu->memory_bytes, figure_value(*gpu->use),
                             figure_value(*gpu->peak_memory), figure_value(*gpu->energy), job.host});
    }
    if (job.tally != nullptr) return void(node.tally = tally_of(*job.tally));
    BusyCpus cpus;
    for (const auto *cpu : std::span(job.cpus, job.cpu_count)) cpus.emplace_back(cpu->core, cpu->busy_ns);
    node.tally = tally_of_cores(node.elapsed_s, node.cpu_time, cpus, 0);
    node.tally.energy = Value::missing("a record of 0.1.0 has it only among its groups");
}

}  // namespace

std::string user_name(std::uint32_t uid) {
    static std::map<uid_t, std::string> known;  // the name service may be across the network
    const auto [entry, is_new] = known.try_emplace(uid);
    if (is_new) {
        const passwd *user = getpwuid(uid);
        entry->second = user != nullptr ? valid_utf8(user->pw_name) : std::to_string(uid);
    }
    return entry->second;
}

JobTally tally_of(const hwtally_job_tally &record) {
    return {record.jobs,
            record.partial_jobs,
            record.failed_jobs,
            record.nodes,
            record.cores,
            record.held_core_s,
            record.used_core_s,
            record.fullest_memory_bytes,
            record.memory_limit_bytes,
            record.gpus,
            figure_value(*record.gpu_use),
            figure_value(*record.energy)};
}

JobNode job_node_of(const hwtally_job &job) {
    JobNode node{{job.id, job.uid, job.state, job.nodes, account_value(*job.cpu_time),
                  account_value(*job.peak_memory), verdict_of(job), job.cgroup, job.counting, job.end_cause},
                 job.host,
                 utc_text(static_cast<std::time_t>(job.started_unix_ns / 1'000'000'000)),
                 job.attempt,
                 seconds_of(job.elapsed_ns),
                 seconds_of(time_elsewhere_ns(job))};
    for (const auto *gap : std::span(job.gaps, job.gap_count))
        node.gaps.push_back({gap->cause, seconds_of(gap->start_ns), seconds_of(gap->end_ns)});
    for (const auto *cpu : std::span(job.cpus, job.cpu_count)) {
        node.cpus.push_back(static_cast<int>(cpu->cpu));
        if (cpu->is_held) node.held_cpus.push_back(node.cpus.back());
        node.busy_s.push_back(job.watched_ns == 0 ? std::nullopt : std::optional(seconds_of(cpu->busy_ns)));
    }
    node.user = user_name(job.uid);
    add_what_else_it_used(job, node);
    return node;
}

// The field is missing in a record of 0.1.0, and the totals in a listing.
std::uint64_t time_elsewhere_ns(const hwtally_job &job) {
    return job.total != nullptr ? job.total->elsewhere_ns : job.elsewhere_ns;
}

double own_cpu_time_s(const hwtally_job &job) {
    return job.cpu_time->value - static_cast<double>(time_elsewhere_ns(job)) / 1e9;
}

CoreUse core_use_of(const hwtally_job &job) {
    CoreUse use(job.elapsed_ns, job.watched_ns, own_cpu_time_s(job));
    for (const auto *cpu : std::span(job.cpus, job.cpu_count)) use.add(cpu->core, cpu->busy_ns);
    return use;
}

}  // namespace hwtally::cli
