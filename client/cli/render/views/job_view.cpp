#include "client/cli/render/views/result_view.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

constexpr double mebibyte = 1 << 20;

// An account that was last read early is too low, which a note says; it is no estimate.
std::string account_cell(const Value &value, double factor = 1, std::string_view unit = "") {
    if (!value.number) return "n/a";
    return formatted("{}{}{}", value.is_lower_bound || value.coverage < 0.999 ? "at least " : "",
                     readable(*value.number / factor), unit);
}

std::string account_fact(const Value &value, double factor, std::string_view unit) {
    return value.number ? account_cell(value, factor, unit) : "n/a: " + value.reason;
}

std::string elapsed_cell(const JobFacts &job, double seconds) {
    return (job.is_partial() ? "at least " : "") + readable(seconds);
}

Cells job_columns(const Cells &more) {
    Cells columns{"job",     "uid",       "state",      "counting",
                  "started", "elapsed_s", "cpu_time_s", "peak_memory_bytes",
                  "cpus",    "held_cpus"};
    columns.insert(columns.end(), more.begin(), more.end());
    return columns;
}

}  // namespace

Table job_facts(const Result &result) {
    const Job &job = result.job.value();  // NOLINT(bugprone-unchecked-optional-access): see the header
    const Provenance &origin = result.origin;
    const std::string state = job.is_from_spool()     ? "ended"
                              : job.end_cause.empty() ? "running, counting: " + job.counting
                                                      : "ended: " + job.end_cause;
    Table lines{{"Job", formatted("{} of uid {}, {}", job.id, job.uid, state)}};
    if (job.is_from_spool()) {
        lines.push_back({"Nodes", formatted("{} of {}, merged from the spool", job.nodes.size(),
                                            job.nodes.size() + job.missing_nodes.size())});
        if (!job.missing_nodes.empty())
            lines.push_back({"PARTIAL", "no record from " + joined(job.missing_nodes, ", ")});
    } else {
        const bool has_others = !job.node_list.empty() && job.node_list != origin.host;
        lines.push_back({"Node", origin.host + (has_others ? ", of " + job.node_list : "")});
        lines.push_back({"Cgroup", job.cgroup});
        lines.push_back({"CPUs", range_list(origin.cpus) +
                                     (job.held_cpus.empty() ? "" : "; holds " + range_list(job.held_cpus))});
    }
    const std::string gaps = job.summed_gaps().text();
    lines.insert(lines.end(),
                 {{"Elapsed", elapsed_cell(job, result.elapsed_s) + " s from " + origin.started},
                  {"CPU time", account_fact(job.cpu_time, 1, " s")},
                  {"Peak memory", account_fact(job.peak_memory, mebibyte, " MiB")},
                  {"Gaps", gaps + (!gaps.empty() && job.nodes.size() > 1 ? ", summed over the nodes" : "")},
                  {"Verdict", verdict_text(job.verdict)}});
    return lines;
}

void show_job_nodes(Report &report, const Job &job) {
    if (!job.is_from_spool()) return;
    Table table{{"Node", "CPUs", "Elapsed [s]", "CPU time", "Peak memory", "Verdict"}};
    for (const JobNode &node : job.nodes) {
        const std::string gaps = node.summed_gaps().text();
        table.push_back({node.host, std::to_string(node.cpus.size()), elapsed_cell(node, node.elapsed_s),
                         account_fact(node.cpu_time, 1, " s"),
                         account_cell(node.peak_memory, mebibyte, " MiB"),
                         verdict_text(node.verdict) + (gaps.empty() ? "" : "; " + gaps)});
    }
    report.table(table, "lrrrrl");
}

void show_job_gaps(Report &report, const Job &job) {
    Table table{{"Node", "Cause", "From [s]", "To [s]"}};
    for (const JobNode &node : job.nodes) {
        for (const JobGap &gap : node.gaps)
            table.push_back({node.host, gap.cause, readable(gap.start_s), readable(gap.end_s)});
    }
    if (table.size() > 1) report.fold("Not counted in full", [&] { report.table(table, "llr"); });
}

void show_jobs(Report &report, const std::vector<JobNode> &jobs) {
    if (jobs.empty()) report.paragraph("This node has no job that you may read.");
    Table table{job_columns({"gaps"})};
    for (const JobNode &job : jobs) {
        table.push_back({job.id, std::to_string(job.uid), job.state, job.counting, job.started,
                         elapsed_cell(job, job.elapsed_s), account_cell(job.cpu_time),
                         account_cell(job.peak_memory), range_list(job.cpus), range_list(job.held_cpus),
                         job.summed_gaps().text()});
    }
    report.table(table, "lrlllrrrlll");
}

Table jobs_csv(const std::vector<JobNode> &jobs) {
    Table table{
        job_columns({"partial", "cpu_time_coverage", "peak_memory_coverage", "gaps_s", "elsewhere_s"})};
    for (const JobNode &job : jobs) {
        std::uint64_t gaps_ns = 0;
        for (const auto &[cause, ns] : job.summed_gaps().ns_by_cause) gaps_ns += ns;
        table.push_back({job.id, std::to_string(job.uid), job.state, job.counting, job.started,
                         exact(job.elapsed_s), exact(job.cpu_time.number), exact(job.peak_memory.number),
                         range_list(job.cpus), range_list(job.held_cpus), job.is_partial() ? "true" : "false",
                         exact(job.cpu_time.coverage), exact(job.peak_memory.coverage),
                         exact(seconds_of(gaps_ns)), exact(job.elsewhere_s)});
    }
    return table;
}

}  // namespace hwtally::cli
