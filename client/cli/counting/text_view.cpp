#include <algorithm>
#include <cmath>

#include "client/cli/counting/views.hpp"
#include "client/cli/pin/watcher.hpp"
#include "client/cli/topology/topology.hpp"
#include "common/format.hpp"
#include "common/text.hpp"

namespace hwtally::cli {
namespace {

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

std::string what_was_counted(const Provenance &origin) {
    const std::string cpus = (origin.cpus.size() == 1 ? "CPU " : "CPUs ") + range_list(distinct(origin.cpus));
    if (origin.target == HWTALLY_TARGET_CPUS) return "everything on " + cpus;
    const std::string who =
        origin.target == HWTALLY_TARGET_COMMAND ? "the command" : formatted("process {}", origin.pid);
    const std::string where = origin.placement != nullptr ? ", pinned to " : ", while on ";
    return who + " with its threads and children" + (origin.cpus.empty() ? "" : where + cpus);
}

std::string heading(const Measurement &measurement) {
    const Provenance &origin = measurement.origin;
    const std::string source = !origin.daemon ? "wait4 and /proc"
                               : origin.daemon->is_private
                                   ? "perf_event, through a private daemon"
                                   : "perf_event, through the daemon at " + origin.daemon->socket;
    std::string result = readable(measurement.mean_seconds(measurement.sum.elapsed_ns)) + " s";
    if (measurement.runs.size() > 1)
        result += formatted(" (the mean of {} runs, as are the figures below)", measurement.runs.size());
    if (!origin.command.empty()) result += formatted(", exit status {}", measurement.exit_status);
    if (measurement.is_partial) result += ", PARTIAL";

    Table lines;
    if (!origin.command.empty()) lines.push_back({"Command", as_typed(origin.command)});
    lines.push_back({"Counted", what_was_counted(origin)});
    lines.push_back({"Node", origin.launch.host + (origin.cpu_name.empty() ? "" : ", " + origin.cpu_name)});
    lines.push_back({"Source", source});
    lines.push_back({"Elapsed", result});
    return aligned(lines);
}

// What sets an event apart from one that perf_event counted in every mode.
std::string remark_on(const EventMeaning &meaning, bool has_daemon) {
    if (has_daemon && meaning.source != EventMeaning().source) return "from " + meaning.source;
    return meaning.mode == "user" || meaning.mode == "kernel" ? meaning.mode + " mode" : "";
}

std::string deviation_cell(const std::optional<Spread> &spread) {
    if (!spread || !spread->deviation) return "";
    return spread->mean == 0 ? "± " + readable(*spread->deviation)
                             : formatted("± {:.2f}%", 100 * *spread->deviation / std::abs(spread->mean));
}

class GroupTable {
  public:
    GroupTable(const Measurement &measurement, std::size_t group, Footnotes &footnotes)
        : counted_(measurement.groups[group]),
          rows_(measurement.sum.groups[group]),
          has_daemon_(measurement.origin.daemon.has_value()),
          footnotes_(footnotes),
          total_(measurement.evaluate(group, rows_.total)) {
        for (const Row &row : rows_.cpus) cpus_.push_back(measurement.evaluate(group, row));
        if (measurement.runs.size() > 1) runs_ = measurement.evaluate_runs(group);
    }

    bool is_summary() const { return cpus_.size() > most_cpu_columns; }

    std::string by_figure() const {
        Table table;
        for (const Figure &figure : figures_of(counted_)) {
            if (figure.index == 0 && !table.empty()) table.emplace_back();
            if (figure.index == 0) table.push_back(header(figure.is_event ? "Event" : "Metric"));
            table.push_back(line(figure));
        }
        return table.empty() ? "" : aligned(table, "l" + std::string(table[0].size() - 1, 'r') + "l", "  ");
    }

    // Events and metrics apart, to keep the lines short.
    std::string by_cpu(bool events) const {
        Table table(cpus_.size() + 1, {"CPU"});
        for (const Figure &figure : figures_of(counted_)) {
            if (figure.is_event != events) continue;
            table[0].push_back(label_of(figure));
            for (std::size_t c = 0; c < cpus_.size(); ++c) {
                table[c + 1][0] = std::to_string(rows_.cpus[c].cpu);
                table[c + 1].push_back(footnotes_.cell(figure.in(cpus_[c])));
            }
        }
        return table[0].size() == 1 ? "" : "\n" + aligned(table, "r", "  ");
    }

  private:
    Cells header(const char *kind) const {
        Cells cells{kind, cpus_.empty() ? "Value" : "Total"};
        if (!runs_.empty()) cells.insert(cells.end(), {"Deviation", "Lowest run", "Highest run"});
        if (is_summary()) cells.insert(cells.end(), {"Min", "on CPU", "Mean", "Max", "on CPU"});
        for (std::size_t c = 0; c < cpus_.size() && !is_summary(); ++c)
            cells.push_back(formatted("CPU {}", rows_.cpus[c].cpu));
        return cells;
    }

    Cells line(const Figure &figure) const {
        Cells cells{label_of(figure), footnotes_.cell(figure.in(total_))};
        if (!runs_.empty()) {
            const auto spread = figure.spread_over(runs_);
            cells.insert(cells.end(), {deviation_cell(spread), spread ? readable(spread->min) : "",
                                       spread ? readable(spread->max) : ""});
        }
        std::string remark = figure.is_event ? remark_on(counted_.meanings[figure.index], has_daemon_) : "";
        if (!figure.shared_by.empty()) remark = "shared: whole " + figure.shared_by;
        if (is_summary()) add_summary(figure, cells, remark);
        for (std::size_t c = 0; c < cpus_.size() && !is_summary(); ++c)
            cells.push_back(footnotes_.cell(figure.in(cpus_[c])));
        cells.push_back(remark);
        return cells;
    }

    void add_summary(const Figure &figure, Cells &cells, std::string &remark) const {
        const auto spread = figure.spread_over(cpus_);
        if (!spread) return cells.resize(cells.size() + 5);
        const auto value = [&](std::size_t c) { return footnotes_.cell(figure.in(cpus_[c])); };
        const auto cpu = [&](std::size_t c) { return std::to_string(rows_.cpus[c].cpu); };
        cells.insert(cells.end(), {value(spread->min_index), cpu(spread->min_index), readable(spread->mean),
                                   value(spread->max_index), cpu(spread->max_index)});
        if (spread->count == cpus_.size() || !figure.shared_by.empty()) return;
        remark += formatted("{}n/a on {} CPUs", remark.empty() ? "" : ", ", cpus_.size() - spread->count);
    }

    const CountedGroup &counted_;
    const GroupReading &rows_;
    bool has_daemon_;
    Footnotes &footnotes_;
    RowValues total_;
    std::vector<RowValues> cpus_;
    std::vector<RowValues> runs_;
};

}  // namespace

std::string groups_text(const Measurement &measurement, bool detail, Footnotes &footnotes) {
    std::string text;
    for (std::size_t g = 0; g < measurement.groups.size(); ++g) {
        const Group &group = measurement.groups[g].group;
        text += "\nGroup " + printable(group.name);
        if (measurement.groups.size() > 1) {
            text += formatted(", counted for {} s",
                              readable(measurement.mean_seconds(measurement.sum.groups[g].total.time_ns)));
        }
        text += group.summary.empty() ? "\n" : ": " + printable(group.summary) + "\n";
        const GroupTable table(measurement, g, footnotes);
        text += table.by_figure();
        if (!table.is_summary()) continue;
        text += detail ? table.by_cpu(true) + table.by_cpu(false) : "  --detail lists every CPU.\n";
    }
    return text;
}

std::string measurement_text(const Measurement &measurement, bool detail, Footnotes footnotes) {
    std::string text = "\n" + heading(measurement) + groups_text(measurement, detail, footnotes);
    if (detail && measurement.origin.placement != nullptr)
        text += "\n" + measurement.origin.placement->text();
    std::string below = footnotes.text();
    for (const auto &note : measurement.notes) below += formatted("Note: {}\n", printable(note));
    return below.empty() ? text : text + "\n" + below;
}

}  // namespace hwtally::cli
