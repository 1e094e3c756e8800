// What a job's figures say, for people.
#include <algorithm>
#include <set>

#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/calibrations/calibrations.hpp"
#include "daemon/jobs/job_message.hpp"
#include "daemon/jobs/job_usage.hpp"
#include "groups/job_advice.hpp"
#include "groups/note.hpp"
#include "groups/verdict.hpp"

namespace hwtally::daemon {
namespace {

// Shares of the CPUs' time, or of their ceilings, would then relate to CPUs that it had only for a while.
bool has_other_cpus(const stored::Job &job, const v1::Job &message) {
    const std::set<std::uint32_t> first(job.registered_cpus().begin(), job.registered_cpus().end());
    return std::ranges::any_of(message.cpus(), [&](const v1::JobCpu &cpu) {
        return !cpu.is_current() || !first.contains(cpu.cpu());
    });
}

void add_ceilings(const Node &node, Store &store, v1::Job &message) {
    try {
        const auto ceilings = reference_ceilings(store, node, cpu_numbers(message));
        if (!ceilings)
            return add_note(
                message, {"no_ceilings",
                          "for shares of the ceilings, an admin must run 'hwtally calibrate' on this node"});
        message.mutable_ceilings()->set_dp_mflop_per_s(ceilings->dp.value_or(0));
        message.mutable_ceilings()->set_sp_mflop_per_s(ceilings->sp.value_or(0));
        message.mutable_ceilings()->set_mbyte_per_s(ceilings->memory.value_or(0));
    } catch (const Error &error) {
        add_note(message,
                 {"no_ceilings", valid_utf8(formatted("the ceilings are not known: {}", error.what()))});
    }
}

// Notes it if the use of the cores is not known.
JobEvidence evidence_in(v1::Job &message, const Rates &rates) {
    const v1::JobCeilings &most = message.ceilings();
    JobEvidence evidence{
        .elapsed_s = static_cast<double>(message.elapsed_ns()) / 1e9,
        .cpu_time_s = message.cpu_time().value() - static_cast<double>(message.elsewhere_ns()) / 1e9,
        .cpus = message.cpu_time().coverage() < JobEvidence::least_coverage
                    ? 0U
                    : static_cast<unsigned>(message.cpus_size()),
        .rates = rates,
        .ceilings = {most.dp_mflop_per_s(), most.sp_mflop_per_s(), most.mbyte_per_s()}};
    CoreUse use(message.elapsed_ns(), message.watched_ns(), evidence.cpu_time_s);
    for (const v1::JobCpu &cpu : message.cpus()) use.add(cpu.core(), cpu.busy_ns());
    use.append_to(evidence.core_use);
    if (!use.is_known() && message.watched_ns() > 0)
        add_note(message, {"busy_in_gaps", std::string(busy_in_gaps)});
    return evidence;
}

// A group's metrics, or else its events. Empty if none has a number.
std::string summary_line(const CountedGroup &counted, const RowValues &values) {
    std::vector<std::string> figures;
    const auto add = [&](const std::string &name, const std::string &unit, const Value &value) {
        if (!value.number) return;
        const bool is_whole = value.coverage >= 0.995;
        const char *mark = value.is_lower_bound ? "at least " : "~";
        figures.push_back(formatted("{} {}{:.4g}{}{}{}", name, is_whole ? "" : mark, *value.number,
                                    unit.empty() ? "" : " ", unit,
                                    is_whole ? "" : formatted(" ({:.0f}%)", 100 * value.coverage)));
    };
    const Group &group = counted.group;
    for (std::size_t m = 0; m < group.metrics.size(); ++m)
        add(group.metrics[m].name, group.metrics[m].unit, values.metrics[m]);
    for (std::size_t e = 0; group.metrics.empty() && e < group.events.size(); ++e)
        add(group.events[e].name, counted.meanings[e].unit, values.events[e]);
    return figures.empty() ? "" : group.name + ": " + joined(figures, ", ");
}

void add_summary(const std::vector<JobFinding> &verdict, const std::vector<std::string> &group_lines,
                 v1::Job &message) {
    const auto bound_of = [](const v1::Value &account) {
        return account.coverage() < 0.999 ? "at least " : "";
    };
    std::vector<std::string> lines{formatted("Job {} on {}: {}{:.1f} s, CPU time {}{:.1f} s", message.id(),
                                             message.host(),
                                             message.cpu_time().coverage() == 0 ? "at least " : "",
                                             static_cast<double>(message.elapsed_ns()) / 1e9,
                                             bound_of(message.cpu_time()), message.cpu_time().value())};
    if (const v1::Value &memory = message.peak_memory(); memory.reason().empty())
        lines.front() +=
            formatted(", peak memory {}{:.1f} MiB", bound_of(memory), memory.value() / (1 << 20));
    if (const auto note = note_on_other_nodes(message.id(), expand_node_list(message.nodes()).size()))
        lines.push_back("Note: " + note->text);
    JobGaps gaps{.elsewhere_ns = message.elsewhere_ns()};
    for (const v1::JobGap &gap : message.gaps())
        gaps.ns_by_cause[gap.cause()] += gap.end_ns() - gap.start_ns();
    if (!gaps.text().empty()) lines.push_back("Gaps: " + gaps.text());
    lines.push_back("Verdict: " + verdict_text(verdict));
    for (const v1::JobFinding &advice : message.advice()) lines.push_back("Finding: " + advice.text());
    std::ranges::remove_copy(group_lines, std::back_inserter(lines), "");
    for (const std::string &line : lines) *message.mutable_summary() += printable(line) + "\n";
}

}  // namespace

std::vector<int> cpu_numbers(const v1::Job &message) {
    std::vector<int> cpus(message.cpus_size());
    std::ranges::transform(message.cpus(), cpus.begin(), &v1::JobCpu::cpu);
    return cpus;
}

void add_verdict(const stored::Job &job, const std::vector<GroupPlan> &plans, const Reading &total,
                 const Node &node, Store &store, v1::Job &message) {
    Rates rates;
    std::vector<std::string> group_lines;
    for (std::size_t g = 0; g < plans.size(); ++g) {
        const RowValues values = plans[g].counted.evaluate(total.groups[g].total);
        rates.add(plans[g].counted, values);
        group_lines.push_back(summary_line(plans[g].counted, values));
    }
    const bool can_be_judged = !has_other_cpus(job, message);
    if (!can_be_judged) {
        add_note(message,
                 {"cpus_changed", "its CPUs have changed while it ran, so there is no verdict on their use"});
    } else if (rates.dp || rates.sp || rates.mixed || rates.memory) {
        add_ceilings(node, store, message);
    }
    const JobEvidence evidence = evidence_in(message, rates);
    const auto verdict = can_be_judged ? verdict_on(evidence) : std::vector<JobFinding>();
    for (const JobFinding &finding : verdict) {
        v1::JobFinding &added = *message.add_verdict();
        added.set_kind(finding.kind);
        added.set_value(finding.value);
        added.set_text(finding.text);
    }
    const Notes advice =
        job_advice(evidence.elapsed_s, decode(message.tally()), accounts_in(message), verdict);
    for (const Note &note : can_be_judged ? advice : Notes()) {
        v1::JobFinding &added = *message.add_advice();
        added.set_kind(note.code);
        added.set_text(note.text);
    }
    add_summary(verdict, group_lines, message);
}

}  // namespace hwtally::daemon
