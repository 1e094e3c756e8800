#include "daemon/jobs/job_message.hpp"

#include <limits>
#include <map>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/cgroup.hpp"
#include "daemon/jobs/job_usage.hpp"
#include "daemon/jobs/span_rows.hpp"
#include "daemon/jobs/stored_group.hpp"
#include "daemon/messages/encode.hpp"
#include "groups/verdict.hpp"

namespace hwtally::daemon {
namespace {

double in_seconds(std::uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

std::uint64_t sum_over_groups(const stored::Job &job, std::uint64_t (stored::Span::*field)() const) {
    std::uint64_t sum = 0;
    for (const stored::Span &span : job.totals()) sum += (span.*field)();
    return sum;
}

const stored::Span &latest_turn(const JobReport &report) {
    return report.latest.empty() ? stored::Span::default_instance()
                                 : *std::ranges::max_element(report.latest, {}, &stored::Span::end_ns);
}

// Those that it has now, and those on which it ran before its cpuset changed.
void encode_job_cpus(const JobReport &report, const Node &node, v1::Job &message) {
    std::map<std::uint32_t, v1::JobCpu> cpus;
    for (const std::uint32_t cpu : report.job.cpus()) cpus[cpu].set_is_current(true);
    for (const stored::Span &span : report.job.totals()) {
        for (int row = 0; row < span.cpus_size(); ++row) {
            if (span.busy_ns(row) == 0) continue;
            v1::JobCpu &cpu = cpus[span.cpus(row)];
            cpu.set_busy_ns(cpu.busy_ns() + span.busy_ns(row));
        }
    }
    const stored::Span &latest = latest_turn(report);
    for (int row = 0; row < latest.cpus_size(); ++row) {
        if (latest.busy_ns(row) > 0) cpus[latest.cpus(row)].set_latest_busy_ns(latest.busy_ns(row));
    }
    for (auto &[number, cpu] : cpus) {
        cpu.set_cpu(number);
        cpu.set_core(node.core_of(static_cast<int>(number)));
        cpu.set_is_held(std::ranges::binary_search(report.held_cpus, static_cast<int>(number)));
        *message.add_cpus() = std::move(cpu);
    }
}

void encode_job_usage(const stored::Job &job, v1::Job &message) {
    const stored::Usage &usage = job.usage();
    v1::Value &cpu_time = *message.mutable_cpu_time(), &memory = *message.mutable_peak_memory();
    cpu_time.set_name("CPU time");
    cpu_time.set_unit("s");
    cpu_time.set_value(in_seconds(sum_over_groups(job, &stored::Span::cpu_time_ns)));
    memory.set_name("Peak memory");
    memory.set_unit("B");
    if (usage.has_memory()) {
        memory.set_value(
            static_cast<double>(usage.has_used() ? usage.peak_used_bytes() : usage.peak_memory_bytes()));
        if (!usage.has_used())
            add_note(message, {"peak_with_cache", "its peak memory includes the page cache"});
    } else {
        memory.set_value(std::numeric_limits<double>::quiet_NaN());
        memory.set_reason("the job's cgroup has no memory controller");
    }
    if (usage.peak_is_sampled())
        add_note(message, {"sampled_peak_memory",
                           "peak memory is the most that the daemon saw: the kernel has no memory.peak"});

    if (job.end_was_missed()) return;  // with a coverage of 0, since no share of the whole can be told

    // The kernel forgets both with the cgroup; counters that were open make up for the CPU time.
    const std::uint64_t unseen_ns = usage.is_final() ? 0 : job.elapsed_ns() - usage.seen_at_ns();
    const double coverage =
        unseen_ns == 0 ? 1 : in_seconds(usage.seen_at_ns()) / in_seconds(job.elapsed_ns());
    const bool was_counted = !job.groups().empty() && !job.is_paused() && !has_only_accounts(job.place()) &&
                             (job.gaps().empty() || job.gaps().rbegin()->end_ns() != job.elapsed_ns() ||
                              job.gaps().rbegin()->cause() == "yielded");
    cpu_time.set_coverage(was_counted ? 1 : coverage);
    memory.set_coverage(usage.has_memory() ? coverage : 0);
    if (coverage < 0.999 && (usage.has_memory() || !was_counted)) {
        add_note(message,
                 {"early_last_read",
                  formatted("{} last read {:.1f} s before the cgroup was removed, and may be too low",
                            was_counted ? "peak memory was" : "CPU time and peak memory were",
                            in_seconds(unseen_ns))});
    }
}

// The cgroup's accounts and perf_event treat interrupts and stolen time differently, hence the margin.
std::uint64_t time_on_other_cpus(const stored::Job &job, const v1::Job &message) {
    const std::uint64_t watched_ns = sum_over_groups(job, &stored::Span::cpu_time_ns) -
                                     sum_over_groups(job, &stored::Span::unwatched_cpu_time_ns);
    std::uint64_t busy_ns = 0;
    for (const v1::JobCpu &cpu : message.cpus()) busy_ns += cpu.busy_ns();
    return watched_ns > busy_ns + busy_ns / 20 + 20'000'000 ? watched_ns - busy_ns : 0;
}

void encode_job_facts(const JobReport &report, const Node &node, v1::Job &message) {
    const stored::Job &job = report.job;
    message.set_id(job.id());
    message.set_uid(job.uid());
    message.set_host(job.host());
    message.set_cpu_name(valid_utf8(node.cpu_name()));
    message.set_cgroup(valid_utf8(job.place().path()));
    message.set_state(job.end_cause().empty() ? "running" : "ended");
    message.set_counting(report.counting);
    message.set_started_unix_ns(job.started_unix_ns());
    message.set_elapsed_ns(job.elapsed_ns());
    message.set_nodes(job.nodes());
    message.set_end_cause(job.end_cause());
    *message.mutable_notes() = job.notes();
    *message.mutable_note_codes() = job.note_codes();
    for (const stored::Gap &gap : job.gaps()) {
        v1::JobGap &added = *message.add_gaps();
        added.set_cause(gap.cause());
        added.set_start_ns(gap.start_ns());
        added.set_end_ns(gap.end_ns());
    }
    encode_job_cpus(report, node, message);
    encode_job_usage(job, message);
    encode_accounts(job, message);
    // Without its last CPU time, it may have been busy on any core.
    if (!job.end_was_missed() && message.cpu_time().coverage() >= JobEvidence::least_coverage)
        message.set_watched_ns(job.elapsed_ns() - sum_over_groups(job, &stored::Span::unwatched_ns));
    message.set_attempt(valid_utf8(job.attempt().empty() ? job.later_attempt() : job.attempt()));
    message.set_elsewhere_ns(time_on_other_cpus(job, message));
}

void encode_job_samples(const stored::Series &series, const std::vector<GroupPlan> &plans, v1::Job &message) {
    for (const auto &of_group : series.groups()) {
        for (const stored::Span &span : of_group.samples()) {
            const GroupPlan &plan = plans.at(span.group());
            v1::JobSample &sample = *message.add_samples();
            sample.set_group(span.group());
            sample.set_elapsed_ns(span.end_ns());
            sample.set_cpu_time_ns(span.cpu_time_ns());
            encode(rows_of(span, plan, {}).total, plan.counted, *sample.mutable_total());
        }
    }
    std::sort(message.mutable_samples()->pointer_begin(), message.mutable_samples()->pointer_end(),
              [](const auto *a, const auto *b) { return a->elapsed_ns() < b->elapsed_ns(); });
}

// Of those groups alone that have counted any.
v1::Reading totals_with_energy(const stored::Job &job) {
    const auto is_energy = [](const auto &event) {
        return event.pmu().starts_with("power") && event.obstacle().empty();
    };
    v1::Reading total;
    const bool was_paused = std::ranges::count(job.gaps(), "paused", &stored::Gap::cause) > 0;
    for (int g = 0; g < job.groups_size(); ++g) {
        if (std::ranges::none_of(job.groups(g).events(), is_energy)) continue;
        const GroupPlan plan = plan_of(job.groups(g));
        encode(rows_of(whole_run_of(job, g, plan), plan, {}, was_paused).total, plan.counted,
               *total.add_groups()->mutable_total());
    }
    return total;
}

}  // namespace

void encode(const JobReport &report, JobDetail detail, const Node &node, Store &store, v1::Job &message) {
    encode_job_facts(report, node, message);
    const stored::Job &job = report.job;
    if (!detail.counts)
        return encode(tally_from_fields(message, totals_with_energy(job)), *message.mutable_tally());
    const std::vector<int> cpus = detail.cpus ? cpu_numbers(message) : std::vector<int>();
    std::vector<GroupPlan> plans;
    Reading total{
        job.elapsed_ns(), {}, sum_over_groups(job, &stored::Span::cpu_time_ns), message.elsewhere_ns()};
    Reading latest{latest_turn(report).time_ns(), {}, latest_turn(report).cpu_time_ns()};
    const bool was_paused = std::ranges::count(job.gaps(), "paused", &stored::Gap::cause) > 0;
    for (int g = 0; g < job.groups_size(); ++g) {
        const GroupPlan &plan = plans.emplace_back(plan_of(job.groups(g)));
        encode(plan, *message.add_groups());
        total.groups.push_back(rows_of(whole_run_of(job, g, plan), plan, cpus, was_paused));
        if (!report.latest.empty()) latest.groups.push_back(rows_of(report.latest.at(g), plan, cpus));
    }
    encode(total, plans, *message.mutable_total());
    if (!report.latest.empty()) encode(latest, plans, *message.mutable_latest());
    if (total.elsewhere_ns > 0) {
        add_note(message,
                 {"time_elsewhere",
                  formatted("{:.2f} s of its CPU time were spent on other CPUs than its own, and not counted",
                            in_seconds(total.elsewhere_ns))});
    }
    encode(tally_from_fields(message, message.total()), *message.mutable_tally());
    if (detail.samples) encode_job_samples(report.series, plans, message);
    add_verdict(job, plans, total, node, store, message);
}

}  // namespace hwtally::daemon
