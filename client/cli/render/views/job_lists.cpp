#include "client/cli/render/views/job_lists.hpp"

#include <cmath>

#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/job_fields.hpp"

namespace hwtally::cli {
namespace {

Cells joined_cells(Cells cells, const Cells &more) {
    cells.insert(cells.end(), more.begin(), more.end());
    return cells;
}

Cells job_columns(const Cells &more) {
    return joined_cells({"job", "uid", "state", "counting", "started", "elapsed_s", "cpu_time_s",
                         "peak_memory_bytes", "cpus", "held_cpus"},
                        more);
}

// A first row is not looked at.
void drop_empty_columns(Table &table, std::string &alignment) {
    for (std::size_t column = table.front().size(); column-- > 1;) {
        const auto is_empty = [&](const Cells &row) { return row[column].empty() || row[column] == "n/a"; };
        if (!std::all_of(table.begin() + 1, table.end(), is_empty)) continue;
        for (Cells &row : table) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
        alignment.erase(column, 1);
    }
}

// Held, used, wasted, CPU use, energy.
Cells tally_cells(const JobTally &tally) {
    return {hours_cell(tally.held_core_s) + (tally.partial_jobs > 0 ? "+" : ""),
            hours_cell(tally.used_core_s), hours_cell(tally.wasted_core_s()), share_cell({tally.cpu_use()}),
            account_cell(tally.energy, 3.6e6)};
}

void show_tallies(Report &report, Table table, std::string alignment, bool has_partial) {
    drop_empty_columns(table, alignment);
    report.table(table, alignment);
    if (table.size() == 1) report.paragraph("No job that you may read fits.");
    if (has_partial)
        report.note("+ marks what lacks a node's record, or a job's end; the figures are of the rest");
}

void show_found_jobs(Report &report, const std::vector<JobNode> &jobs) {
    constexpr std::size_t longest_name = 24;
    Table table{{"Job", "Task", "User", "Account", "Partition", "Name", "State", "Started", "Nodes", "Cores",
                 "Held [core-h]", "Used", "Wasted", "CPU use", "Energy [kWh]", "Memory use", "GPU use"}};
    bool has_partial = false;
    for (const JobNode &job : jobs) {
        const JobTally &tally = job.tally;
        const JobDescription &told = job.description;
        const bool is_array = tally.jobs > 1;
        const std::string state = is_array && tally.failed_jobs > 0
                                      ? formatted("{} failed", tally.failed_jobs)
                                  : told.exit_state.empty() ? job.state
                                                            : told.exit_state;
        const std::string name = told.name.size() > longest_name
                                     ? valid_utf8(told.name.substr(0, longest_name - 3)) + "..."
                                     : told.name;
        const Cells facts{is_array ? formatted("{} (array, {} runs)", job.id, tally.jobs) : job.id,
                          told.array_task.empty() ? "" : told.array_id + "_" + told.array_task,
                          job.user,
                          told.account,
                          told.partition,
                          name,
                          state,
                          job.started,
                          std::to_string(tally.nodes),
                          std::to_string(tally.cores)};
        table.push_back(joined_cells(joined_cells(facts, tally_cells(tally)),
                                     {share_cell({tally.memory_use()}), share_cell(tally.gpu_use)}));
        has_partial |= tally.partial_jobs > 0;
    }
    show_tallies(report, std::move(table), "llllllllrrrrrrrrr", has_partial);
}

void show_job_list(Report &report, const JsonValue &document) {
    const std::vector<JobNode> jobs = read_jobs(document["jobs"]);
    document["sort"] ? show_found_jobs(report, jobs) : show_jobs(report, jobs);
    show_remarks(report, document);
}

void show_job_summary(Report &report, const JsonValue &document) {
    const std::string by = document["by"].text();
    Table table{{by, "Jobs", "Failed", "Held [core-h]", "Used", "Wasted", "CPU use", "Energy [kWh]"}};
    if (!by.empty()) table[0][0][0] = static_cast<char>(std::toupper(by[0]));
    bool has_partial = false;
    for (const auto &[key, tally] : read_job_sums(document["sums"], by)) {
        table.push_back(
            joined_cells({key.empty() ? "(none)" : key, readable(static_cast<double>(tally.jobs)),
                          tally.failed_jobs > 0 ? readable(static_cast<double>(tally.failed_jobs)) : ""},
                         tally_cells(tally)));
        has_partial |= tally.partial_jobs > 0;
    }
    show_tallies(report, std::move(table), "lrrrrrrr", has_partial);
    show_remarks(report, document);
}

const Cells &tally_columns() {
    static const Cells columns{"jobs",
                               "partial_jobs",
                               "failed_jobs",
                               "held_core_hours",
                               "used_core_hours",
                               "wasted_core_hours",
                               "cpu_use",
                               "energy_j",
                               "energy_coverage"};
    return columns;
}

Cells exact_tally_cells(const JobTally &tally) {
    return {std::to_string(tally.jobs),
            std::to_string(tally.partial_jobs),
            std::to_string(tally.failed_jobs),
            exact(tally.held_core_s / 3600),
            exact(tally.used_core_s / 3600),
            exact(tally.wasted_core_s() / 3600),
            exact(tally.cpu_use()),
            exact(tally.energy.number),
            exact(tally.energy.coverage)};
}

Table jobs_csv(const JsonValue &document) {
    Table table{joined_cells(
        job_columns({"partial", "cpu_time_coverage", "peak_memory_coverage", "gaps_s", "elsewhere_s", "user",
                     "name", "account", "partition", "array_id", "array_task", "exit_state", "exit_code",
                     "node_count", "cores", "memory_use", "gpu_count", "gpu_use"}),
        tally_columns())};
    for (const JobNode &job : read_jobs(document["jobs"])) {
        std::uint64_t gaps_ns = 0;
        for (const auto &[cause, ns] : job.summed_gaps().ns_by_cause) gaps_ns += ns;
        const bool is_of_one_node = !job.counting.empty();
        const JobDescription &told = job.description;
        table.push_back(joined_cells({job.id,
                                      std::to_string(job.uid),
                                      job.state,
                                      job.counting,
                                      job.started,
                                      exact(job.elapsed_s),
                                      exact(job.cpu_time.number),
                                      exact(job.peak_memory.number),
                                      range_list(job.cpus),
                                      range_list(job.held_cpus),
                                      job.is_partial() ? "true" : "false",
                                      exact(job.cpu_time.coverage),
                                      exact(job.peak_memory.coverage),
                                      is_of_one_node ? exact(seconds_of(gaps_ns)) : "",
                                      is_of_one_node ? exact(job.elsewhere_s) : "",
                                      job.user,
                                      told.name,
                                      told.account,
                                      told.partition,
                                      told.array_id,
                                      told.array_task,
                                      told.exit_state,
                                      told.exit_code,
                                      std::to_string(job.tally.nodes),
                                      std::to_string(job.tally.cores),
                                      exact(job.tally.memory_use()),
                                      std::to_string(job.tally.gpus),
                                      exact(job.tally.gpu_use.number)},
                                     exact_tally_cells(job.tally)));
    }
    return table;
}

Table job_summary_csv(const JsonValue &document) {
    const std::string by = document["by"].text();
    Table table{joined_cells({by}, tally_columns())};
    for (const auto &[key, tally] : read_job_sums(document["sums"], by))
        table.push_back(joined_cells({key}, exact_tally_cells(tally)));
    return table;
}

}  // namespace

DocumentKinds job_list_views() {
    return {{"jobs", "jobs", show_job_list, jobs_csv},
            {"job_summary", "job_summary", show_job_summary, job_summary_csv}};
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

std::string account_cell(const Value &value, double factor, std::string_view unit) {
    if (!value.number) return "n/a";
    return formatted("{}{}{}", value.is_lower_bound || value.coverage < 0.999 ? "at least " : "",
                     readable(*value.number / factor), unit);
}

std::string elapsed_cell(const JobFacts &job, double seconds) {
    return (job.is_partial() ? "at least " : "") + readable(seconds);
}

std::string hours_cell(double seconds) {
    const double hours = seconds / 3600;
    return hours >= 100 ? readable(std::round(hours))
                        : formatted("{:.{}f}", hours,
                                    hours >= 1      ? 1
                                    : hours >= 0.01 ? 3
                                                    : 5);
}

std::string share_cell(const Value &share) {
    return share.number ? formatted("{}{:.0f}%", share.is_lower_bound ? "at least " : "", 100 * *share.number)
                        : "n/a";
}

}  // namespace hwtally::cli
