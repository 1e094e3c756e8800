#include "client/cli/render/views/result_view.hpp"

#include <algorithm>

#include "client/cli/render/views/profile_view.hpp"
#include "client/cli/render/views/timeline_lines.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::string cpu_set(std::vector<int> cpus) {
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
    return range_list(cpus);
}

std::string subject_of(const Provenance &origin) {
    constexpr std::size_t longest = 100;
    if (origin.mode == Mode::job) return origin.job.value_or("");
    if (origin.mode == Mode::process) return formatted("process {}", origin.pid.value_or(0));
    if (origin.mode == Mode::system) return "everything on " + origin.host;
    std::string command = as_typed(origin.command);
    if (command.size() <= longest) return command;
    std::size_t end = longest;
    while (end > 0 && (command[end] & 0xc0) == 0x80) --end;
    return command.substr(0, end) + "…";
}

std::string what_was_counted(const Provenance &origin) {
    const std::string cpus = (origin.cpus.size() == 1 ? "CPU " : "CPUs ") + cpu_set(origin.cpus);
    if (origin.mode == Mode::system) return "everything on " + cpus;
    const std::string who = origin.mode == Mode::command ? "the command" : subject_of(origin);
    const std::string where = origin.placement ? ", pinned to " : ", while on ";
    return who + " with its threads and children" + (origin.cpus.empty() ? "" : where + cpus);
}

std::string how_it_ended(const Result &result) {
    const bool has_status = result.exit_status && !result.origin.command.empty();
    return (has_status ? formatted(", exit status {}", result.exit_status.value_or(0)) : "") +
           (result.is_partial ? ", PARTIAL" : "");
}

Table run_facts(const Result &result) {
    const Provenance &origin = result.origin;
    std::string source = origin.source, elapsed = readable(result.elapsed_s) + " s";
    if (const auto &daemon = origin.daemon)
        source +=
            daemon->is_private ? ", through a private daemon" : ", through the daemon at " + daemon->socket;
    if (result.runs > 1)
        elapsed += formatted(" (the mean of {} runs, as are the figures below)", result.runs);
    return {{"Command", as_typed(origin.command)},
            {"Counted", what_was_counted(origin)},
            {"Node", origin.host + (origin.cpu_name.empty() ? "" : ", " + origin.cpu_name)},
            {"Source", source},
            {"Elapsed", elapsed + how_it_ended(result)}};
}

Table mpi_facts(const Result &result, const MpiRun &mpi) {
    std::string ranks = count_of(mpi.ranks.size() + mpi.missing_ranks.size(), "rank");
    if (!mpi.missing_ranks.empty()) ranks = formatted("{} of {}", mpi.ranks.size(), ranks);
    ranks += " on " + count_of(mpi.hosts().size(), "host");
    if (!mpi.launcher.empty()) ranks += ", started by " + mpi.launcher;
    return {{"Command", as_typed(result.origin.command)},
            {"Counted", ranks},
            {"Elapsed", readable(result.elapsed_s) + " s in the longest rank" + how_it_ended(result)}};
}

void show_ranks(Report &report, const MpiRun &mpi) {
    constexpr std::size_t most_lines = 16;
    const bool is_long = mpi.ranks.size() > most_lines, is_cut = is_long && !report.has_detail();
    Table table{{"Rank", "Host", "CPUs", "Time [s]", "Exit status", ""}};
    for (const Result &rank : std::span(mpi.ranks).first(is_cut ? most_lines : mpi.ranks.size())) {
        const Provenance &origin = rank.origin;
        table.push_back({std::to_string(origin.rank.value_or(0)), origin.host,
                         origin.cpus.empty() ? "any" : cpu_set(origin.cpus), readable(rank.elapsed_s),
                         std::to_string(rank.exit_status.value_or(0)), rank.is_partial ? "partial" : ""});
    }
    const auto show = [&] { report.table(table, "rllrrl"); };
    report.section("");
    is_long &&report.is_page() ? report.fold(count_of(mpi.ranks.size(), "rank"), show) : show();
    if (is_cut) report.paragraph(formatted("--detail lists all {}.", mpi.ranks.size()));
}

void show_findings(Report &report, const Notes &findings) {
    Table rows;
    for (const Note &finding : findings) rows.push_back({"Finding", finding.text});
    report.facts(rows);
    if (!rows.empty() && !report.is_page()) report.preformatted("\n");
}

void show_usage(Report &report, const RunUsage &usage, Mode mode) {
    Table table{{"Usage", "Value"}};
    for (const UsageFigure &figure : usage_figures) {
        Value value = usage.*figure.value;
        const bool is_size = std::string_view(figure.unit) == "B";
        std::string unit = figure.unit;
        for (const char *larger : {"kB", "MB", "GB"}) {
            if (!is_size || !value.number || *value.number < 1000) break;
            *value.number /= 1000;
            unit = larger;
        }
        if (value.number || mode != Mode::system)
            table.push_back({is_size ? figure.label : with_unit(figure.label, unit),
                             report.cell(value) + (is_size && value.number ? " " + unit : "")});
    }
    report.section("");
    report.table(table);
}

void show_method(Report &report, const Result &result) {
    const Provenance &origin = result.origin;
    report.section("How it was measured");
    report.facts({{"Started", origin.started},
                  {"Job", result.job ? "" : origin.job.value_or("")},
                  {"Rank", origin.rank ? std::to_string(*origin.rank) : ""},
                  {"Processor", origin.cpu_name + (origin.cpu_id.empty() ? "" : " (" + origin.cpu_id + ")")},
                  {"Kernel", origin.kernel},
                  {"Version", origin.version}});
    Table table{{"Group", "Name", "Formula or variable", "Counted in"}};
    for (const ResultGroup &group : result.groups) {
        for (const Figure &figure : group.figures) {
            table.push_back({group.name, figure.name,
                             figure.is_event ? joined(figure.variables, ", ") : figure.formula, figure.mode});
        }
    }
    report.fold("Formulas and events", [&] { report.table(table, "l"); });
    if (result.job) show_job_gaps(report, *result.job);
    if (const auto &placement = origin.placement)
        report.fold("Threads", [&] { show_placement(report, *placement); });
}

}  // namespace

std::string as_typed(const std::vector<std::string> &command) {
    std::vector<std::string> quoted;
    for (const std::string &word : command) {
        const bool is_plain =
            !word.empty() && word.find_first_of(" \t\n'\"\\$&|;<>()*?[]#~`!{}") == std::string::npos;
        std::string escaped;
        for (const char letter : word) escaped += letter == '\'' ? "'\\''" : std::string(1, letter);
        quoted.push_back(is_plain ? word : "'" + escaped + "'");
    }
    return joined(quoted, " ");
}

Table placement_table(const PlacementFacts &placement) {
    Table table{{"Process", "Thread", "Name", "Role", "CPUs", "CPU time [s]", "Complete"}};
    for (const PlacedThread &thread : placement.threads) {
        table.push_back({std::to_string(thread.pid), std::to_string(thread.tid), thread.name, thread.role,
                         thread.cpus ? range_list(*thread.cpus) : "n/a",
                         formatted("{:.3f}", thread.cpu_time_s), thread.is_complete ? "yes" : "no"});
    }
    return table;
}

void show_placement(Report &report, const PlacementFacts &placement) {
    Table table = placement_table(placement);
    for (Cells &row : table) row.pop_back();
    for (std::size_t i = 0; i < placement.threads.size(); ++i) {
        if (!placement.threads[i].is_complete) table[i + 1].back().insert(0, ">= ");
    }
    report.table(table, "rrlllr");
    if (!std::ranges::all_of(placement.threads, &PlacedThread::is_complete))
        report.paragraph(">=: as last sampled; the thread may have run longer.");
    if (placement.omitted_threads > 0) {
        report.paragraph(formatted("{} shorter threads are not listed; together they used {:.3f} s.",
                                   placement.omitted_threads, placement.omitted_s));
    }
    if (placement.lost_reports > 0)
        report.paragraph("Threads came and went too fast to follow, so some are missing.");
}

void show_groups(Report &report, const Result &result) {
    for (const ResultGroup &group : result.groups) {
        report.section("Group " + group.name + (group.total.time_s ? "" : ", time n/a"), group.summary);
        show_figures(report, result, group, group.total);
        if (result.has_unscaled_turns(group)) {
            report.paragraph(formatted("Its turns took {} s; counts are not scaled up for the others'.",
                                       readable(group.total.time_s.value_or(0))));
        }
        show_regions(report, result, group);
    }
}

void show_result(Report &report, const Result &result) {
    if (report.is_page()) {
        report.title(result.mpi       ? "MPI run"
                     : result.job     ? "Job"
                     : result.profile ? "Profile"
                                      : "Run",
                     subject_of(result.origin));
        if (result.is_partial) report.warning("the result is partial");
    } else if (!result.job) {
        show_timeline_lines(report, result);  // where they were while it ran
        report.preformatted("\n");            // to set it off from the program's output
    }
    show_findings(report, result.findings);
    report.facts(result.job   ? job_facts(result)
                 : result.mpi ? mpi_facts(result, *result.mpi)
                              : run_facts(result));
    for (const Note &warning : result.warnings) report.warning(warning.text);
    for (const Note &note : result.notes) report.note(note.text);
    if (result.profile) show_profile(report, result, *result.profile);
    if (result.usage) show_usage(report, *result.usage, result.origin.mode);
    if (result.mpi) show_ranks(report, *result.mpi);
    if (result.usage) show_gpus(report, result.usage->gpus);
    if (result.job) {
        show_job_nodes(report, *result.job);
        show_gpus(report, result.job->gpus);
        show_job_accounts(report, *result.job);
    }
    if (is_shown_briefly(report, result)) return report.facts(group_lines(result));
    show_groups(report, result);
    show_roofline(report, {{"", result}});
    if (report.is_page()) {
        show_timeline_plots(report, {{"", result}});
        show_heat_maps(report, result);
    } else if (result.job && report.has_detail()) {
        for (std::size_t g = 0; g < result.groups.size(); ++g) show_timeline_lines(report, result, g);
    }
    if (report.has_detail()) show_method(report, result);
}

}  // namespace hwtally::cli
