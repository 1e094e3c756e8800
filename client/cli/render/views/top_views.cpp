#include <algorithm>
#include <cmath>

#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/views/parts.hpp"
#include "client/cli/result/result_json.hpp"

namespace hwtally::cli {
namespace {

std::string jobs_on(const JsonValue &cpu) {
    constexpr std::size_t longest = 12;
    const auto jobs = cpu["jobs"].texts();
    if (jobs.size() != 1) return jobs.empty() ? "" : formatted("{} jobs", jobs.size());
    return printable(jobs[0].size() <= longest ? jobs[0] : jobs[0].substr(0, longest - 1) + "~");
}

// As many CPUs side by side as fit.
std::string cpu_grid(const std::vector<JsonValue> &cpus, std::size_t columns) {
    constexpr int bar_length = 10;
    const auto bar_to = [](double percent) {
        return std::lround(std::clamp(percent, 0.0, 100.0) * bar_length / 100);
    };
    std::size_t job_width = 0;
    for (const JsonValue &cpu : cpus) job_width = std::max(job_width, jobs_on(cpu).size());
    const std::size_t cell_width = 4 + 1 + (bar_length + 2) + 1 + 4 + 1 + job_width + 1;
    const std::size_t across = std::max<std::size_t>(columns / cell_width, 1);
    std::vector<std::string> lines((cpus.size() + across - 1) / across);
    for (std::size_t i = 0; const JsonValue &cpu : cpus) {
        const double user = cpu["user_percent"].real(), busy = user + cpu["system_percent"].real();
        std::string bar(bar_to(user), '#');
        bar.resize(bar_to(busy), '+');
        lines[i++ % lines.size()] +=
            formatted("{:>4} [{:<{}}] {:>4} {:<{}} ", cpu["cpu"].text(), bar, bar_length,
                      cpu["user_percent"] ? formatted("{:.0f}%", busy) : "n/a", jobs_on(cpu), job_width + 1);
    }
    std::string text = "CPUs (# user, + system)\n";
    for (const std::string &line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    return text;
}

void show_counts(Report &report, const ResultGroup &group) {
    const bool has_metrics = group.event_count() < group.figures.size();
    const auto cpus = group.total.rows(Scope::cpu);
    Table table{{"CPU"}, {"all"}};
    for (const ResultRow &row : cpus) table.push_back({std::to_string(row.id.cpu)});
    for (const std::size_t f : figures_to_draw(group)) {
        if (group.figures[f].is_event == has_metrics) continue;
        table[0].push_back(label_of(group.figures[f]));
        table[1].push_back(report.cell(group.total.values[f]));
        for (std::size_t i = 0; i < cpus.size(); ++i) table[i + 2].push_back(report.cell(cpus[i].values[f]));
    }
    report.plain_section("Counts");
    report.preformatted(formatted("Group {}\n{}", printable(group.name), aligned(table, "r")));
    report.explain_marks();
}

Table top_job_table(const JsonValue &frame) {
    Table table{
        {"Job", "User", "Time", "CPUs", "Busy", "Peak GB", "IPC", "GFLOP/s", "GB/s", "W", "Counting"}};
    for (const JsonValue &job : frame["jobs"].items()) {
        const auto cell = [&](const char *key, int decimals, double factor = 1) {
            return fixed_cell(job[key].number(), decimals, factor);
        };
        const std::uint64_t seconds = job["elapsed_s"].whole();
        table.push_back({job["id"].text(), job["user"].text(),
                         formatted("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
                         std::to_string(job["cpus"].items().size()), cell("busy_cpus", 2),
                         cell("peak_memory_bytes", 2, 1e-9), cell("ipc", 2), cell("mflop_per_s", 2, 1e-3),
                         cell("memory_mbyte_per_s", 1, 1e-3), cell("package_watts", 0),
                         job["counting"].text()});
    }
    return table;
}

}  // namespace

void show_top(Report &report, const JsonValue &frame, std::size_t columns) {
    report.paragraph(
        formatted("{}  {}  {}", frame["host"].text(), frame["cpu_name"].text(), frame["time"].text()));
    report.paragraph(formatted("Load {}, memory used {} GB", fixed_cell(frame["load_average"].number(), 2),
                               fixed_cell(frame["memory_used_bytes"].number(), 1, 1e-9)));
    report.plain_section("Jobs");
    report.table(top_job_table(frame), "llrrrrrrrrl");
    if (const std::string remark = frame["jobs_remark"].text(); !remark.empty()) report.paragraph(remark);
    if (frame["group"]) show_counts(report, read_group(frame["group"]));
    report.plain_section("CPUs");
    report.preformatted(cpu_grid(frame["cpus"].items(), columns));
}

DocumentKinds top_views() {
    return {{"top", "top", [](Report &report, const JsonValue &frame) { show_top(report, frame, 110); },
             top_job_table}};
}

}  // namespace hwtally::cli
