#include <cmath>

#include "client/cli/render/views/job_lists.hpp"
#include "client/cli/render/views/result_view.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

constexpr double mebibyte = 1 << 20;

constexpr std::size_t most_listed_nodes = 16;

// The first few.
std::string some_of(std::vector<std::string> names, std::size_t most) {
    const std::size_t further = names.size() - std::min(names.size(), most);
    names.resize(names.size() - further);
    return joined(names, ", ") + (further > 0 ? formatted(" and {} more", further) : "");
}

std::string account_fact(const Value &value, double factor, std::string_view unit) {
    return value.number ? account_cell(value, factor, unit) : "n/a: " + value.reason;
}

std::string amount_cell(const Value &value, std::string_view unit) {
    if (unit != "B" || !value.number)
        return account_cell(value, 1, unit.empty() ? "" : formatted(" {}", unit));
    return (value.is_lower_bound ? "at least " : "") +
           decimal_size(static_cast<std::uint64_t>(*value.number));
}

// Those that are known, each with its words.
std::string accounts_fact(const JobFacts &job,
                          std::initializer_list<std::pair<JobAccount, const char *>> shown) {
    std::vector<std::string> parts;
    for (const auto &[account, words] : shown) {
        if (const Value &value = job.accounts[account]; value.number)
            parts.push_back(amount_cell(value, job_account_names[account].unit) + " " + words);
    }
    return joined(parts, ", ");
}

std::string scheduler_fact(const JobDescription &told) {
    std::vector<std::string> parts;
    const auto add = [&](const char *label, const std::string &text) {
        if (!text.empty()) parts.push_back(formatted("{} {}", label, text));
    };
    add("name", told.name);
    add("account", told.account);
    add("partition", told.partition);
    add("array", told.array_id.empty() ? "" : told.array_id + "_" + told.array_task);
    add("ended as", told.exit_state + (told.exit_code.empty() ? "" : " (" + told.exit_code + ")"));
    return joined(parts, ", ");
}

Table usage_facts(const Job &job) {
    const JobTally &tally = job.tally;
    const Value &limit = job.accounts[account_memory_limit];
    const double kills = job.accounts[account_oom_kills].number.value_or(0);
    return {{"CPU time", account_fact(job.cpu_time, 1, " s")},
            {"Core-hours",
             tally.held_core_s > 0
                 ? formatted("{}{} held, {} of them wasted", tally.partial_jobs > 0 ? "at least " : "",
                             hours_cell(tally.held_core_s), hours_cell(tally.wasted_core_s()))
                 : ""},
            {"Peak memory", account_fact(job.peak_memory, mebibyte, " MiB") +
                                (limit.number ? ", of " + account_cell(limit, mebibyte, " MiB") : "") +
                                (kills > 0 ? formatted("; {:.0f} killed for lack of it", kills) : "")},
            {"Stalled", accounts_fact(job, {{account_cpu_stall, "for a CPU"},
                                            {account_memory_stall, "for memory"},
                                            {account_io_stall, "for I/O"}})},
            {"Disks", accounts_fact(job, {{account_block_read, "read"}, {account_block_written, "written"}})},
            {"Network", accounts_fact(job, {{account_network_received, "received"},
                                            {account_network_sent, "sent"},
                                            {account_infiniband_received, "received by InfiniBand"},
                                            {account_infiniband_sent, "sent by it"}})},
            {"GPUs", tally.gpus == 0 ? "" : formatted("{}, used {}", tally.gpus, share_cell(tally.gpu_use))},
            {"Energy", tally.energy.number ? account_cell(tally.energy, 3600, " Wh") : ""}};
}

// A node stands out if it is a quarter off the median, and by more than the floor.
Cells spread_of_nodes(const Job &job, const char *label, double floor,
                      const std::function<std::optional<double>(const JobNode &)> &figure) {
    std::vector<std::pair<double, const JobNode *>> nodes;
    for (const JobNode &node : job.nodes) {
        if (const auto number = figure(node)) nodes.emplace_back(*number, &node);
    }
    if (nodes.empty()) return {};
    std::ranges::stable_sort(nodes, {}, &decltype(nodes)::value_type::first);
    const double median = nodes[nodes.size() / 2].first;
    Cells cells{label, brief(nodes.front().first), brief(median), brief(nodes.back().first)};
    const auto distance = [&](const auto &node) { return std::abs(node.first - median); };
    std::erase_if(nodes, [&](const auto &node) { return distance(node) <= std::max(median / 4, floor); });
    std::ranges::stable_sort(nodes, std::greater(), distance);
    std::vector<std::string> outliers;
    for (const auto &[number, node] : nodes)
        outliers.push_back(formatted("{} ({})", node->host, brief(number)));
    cells.push_back(outliers.empty() ? "none" : some_of(outliers, 4));
    return cells;
}

void show_outliers(Report &report, const Job &job) {
    const auto scaled = [](std::optional<double> number, double factor) {
        return number ? std::optional(*number * factor) : std::nullopt;
    };
    const auto of_verdict = [&](const JobNode &node, std::string_view kind) {
        const auto found = std::ranges::find(node.verdict, kind, &JobFinding::kind);
        return found == node.verdict.end() ? std::nullopt : std::optional(100 * found->value);
    };
    using Node = const JobNode &;
    Table table{
        {"Of a node", "Least", "Median", "Most", "Outliers"},
        spread_of_nodes(job, "CPU use [%]", 5, [&](Node n) { return scaled(n.tally.cpu_use(), 100); }),
        spread_of_nodes(job, "Peak memory [MiB]", 64,
                        [&](Node n) { return scaled(n.peak_memory.number, 1 / mebibyte); }),
        spread_of_nodes(job, "Elapsed [s]", 5, [](Node n) { return n.elapsed_s; }),
        spread_of_nodes(job, "FLOP rate [% of its peak]", 1,
                        [&](Node n) { return of_verdict(n, "compute_share"); }),
        spread_of_nodes(job, "Bandwidth [% of its peak]", 5,
                        [&](Node n) { return of_verdict(n, "memory_share"); }),
        spread_of_nodes(job, "GPU use [%]", 5, [&](Node n) { return scaled(n.tally.gpu_use.number, 100); }),
        spread_of_nodes(job, "Stalled for I/O [s]", 5,
                        [](Node n) { return n.accounts[account_io_stall].number; }),
        spread_of_nodes(job, "Killed for memory", 0,
                        [](Node n) { return n.accounts[account_oom_kills].number; })};
    std::erase(table, Cells());
    report.table(table, "lrrrl");
    if (!report.has_detail()) report.paragraph("--detail lists every node, and all counts.");
}

}  // namespace

bool is_shown_briefly(const Report &report, const Result &result) {
    return result.job && result.job->nodes.size() > most_listed_nodes && !report.has_detail();
}

Table group_lines(const Result &result) {
    Table lines;
    for (const ResultGroup &group : result.groups) {
        std::vector<std::string> figures;
        for (std::size_t f = 0; f < group.figures.size(); ++f) {
            const Figure &figure = group.figures[f];
            const Value &value = group.total.values[f];
            if (value.number && figure.is_event == group.figures.back().is_event)
                figures.push_back(with_unit(figure.name, figure.unit) + " " + Footnotes().cell(value));
        }
        if (!figures.empty()) lines.push_back({group.name, joined(figures, ", ")});
    }
    return lines;
}

Table job_facts(const Result &result) {
    const Job &job = result.job.value();  // NOLINT(bugprone-unchecked-optional-access): see the header
    const Provenance &origin = result.origin;
    const std::string state = job.is_from_spool()     ? "ended"
                              : job.end_cause.empty() ? "running, counting: " + job.counting
                                                      : "ended: " + job.end_cause;
    const std::string uid = std::to_string(job.uid);
    const std::string owner = job.user.empty() || job.user == uid ? "uid " + uid : job.user;
    Table lines{{"Job", formatted("{} of {}, {}", job.id, owner, state)}};
    if (job.is_from_spool()) {
        lines.push_back({"Nodes", formatted("{} of {}, merged from the spool", job.nodes.size(),
                                            job.nodes.size() + job.missing_nodes.size())});
        if (!job.missing_nodes.empty())
            lines.push_back({"PARTIAL", "no record from " + some_of(job.missing_nodes, 8)});
    } else {
        const bool has_others = !job.node_list.empty() && job.node_list != origin.host;
        lines.push_back({"Node", origin.host + (has_others ? ", of " + job.node_list : "")});
        lines.push_back({"Cgroup", job.cgroup});
        lines.push_back({"CPUs", range_list(origin.cpus) +
                                     (job.held_cpus.empty() ? "" : "; holds " + range_list(job.held_cpus))});
    }
    const std::string gaps = job.summed_gaps().text();
    lines.push_back({"Scheduler", scheduler_fact(job.description)});
    lines.push_back({"Elapsed", elapsed_cell(job, result.elapsed_s) + " s from " + origin.started});
    std::ranges::copy(usage_facts(job), std::back_inserter(lines));
    lines.push_back(
        {"Gaps", gaps + (!gaps.empty() && job.nodes.size() > 1 ? ", summed over the nodes" : "")});
    lines.push_back({"Verdict", verdict_text(job.verdict)});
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
    const auto show = [&] { report.table(table, "lrrrrl"); };
    if (job.nodes.size() <= most_listed_nodes) return show();
    show_outliers(report, job);
    report.fold("Nodes", show);
}

void show_job_accounts(Report &report, const Job &job) {
    report.fold("Accounts", [&] {
        Table table{{"Account", "Value"}};
        for (std::size_t a = 0; a < account_count; ++a) {
            const Value &value = job.accounts[a];
            table.push_back({job_account_names[a].label, value.number
                                                             ? amount_cell(value, job_account_names[a].unit)
                                                             : report.cell(value)});
        }
        report.table(table);
    });
}

void show_gpus(Report &report, const std::vector<GpuUsage> &gpus) {
    Table table{{"GPU", "Model", "Use [%]", "Peak memory [MiB]", "Of [MiB]", "Energy [J]"}};
    const auto cell = [&](Value value, double factor) {
        if (value.number) *value.number *= factor;
        return report.cell(value);
    };
    const auto show = [&] {
        for (const GpuUsage &gpu : gpus) {
            table.push_back({formatted("{}{}{}", gpu.host, gpu.host.empty() ? "" : ":", gpu.index), gpu.name,
                             cell(gpu.use, 100), cell(gpu.peak_memory, 1 / mebibyte),
                             readable(std::round(static_cast<double>(gpu.memory_bytes) / mebibyte)),
                             cell(gpu.energy, 1)});
        }
        report.table(table, "llr");
    };
    gpus.size() > most_listed_nodes ? report.fold("GPUs", show) : show();
}

void show_job_gaps(Report &report, const Job &job) {
    Table table{{"Node", "Cause", "From [s]", "To [s]"}};
    for (const JobNode &node : job.nodes) {
        for (const JobGap &gap : node.gaps)
            table.push_back({node.host, gap.cause, readable(gap.start_s), readable(gap.end_s)});
    }
    if (table.size() > 1) report.fold("Not counted in full", [&] { report.table(table, "llr"); });
}

}  // namespace hwtally::cli
