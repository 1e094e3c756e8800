#include <algorithm>
#include <cmath>

#include "client/cli/render/views/parts.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

// What a total is shown beside.
struct Parts {
    std::string kind;
    std::span<const ResultRow> rows;
    std::vector<std::string> names = {};
    bool shows_imbalance = false;

    bool is_summary() const { return rows.size() > most_part_columns; }
};

Parts parts_of(const ResultRow &total) {
    if (const auto ranks = total.rows(Scope::rank); !ranks.empty()) {
        Parts parts{"Rank", ranks, {}, ranks.size() > 1};
        for (const ResultRow &rank : ranks) parts.names.push_back(std::to_string(rank.id.rank));
        return parts;
    }
    if (const auto threads = total.rows(Scope::thread); threads.size() > 1) {
        Parts parts{threads.front().id.tid < 0 ? "Process" : "Thread", threads};
        for (const ResultRow &thread : threads)
            parts.names.push_back(thread_name(thread.id, threads.front().id.pid != threads.back().id.pid));
        return parts;
    }
    Parts parts{"CPU", total.rows(Scope::cpu)};
    for (const ResultRow &cpu : parts.rows) parts.names.push_back(std::to_string(cpu.id.cpu));
    return parts;
}

// What sets a figure apart from one that perf_event counted for the program alone, in every mode.
std::string remark_on(const Result &result, const Figure &figure) {
    if (!figure.shared_by.empty()) return "shared: whole " + figure.shared_by;
    const bool has_one_source = !result.origin.daemon && !result.mpi && !result.job;
    if (!has_one_source && !figure.source.empty() && figure.source != EventMeaning().source)
        return "from " + figure.source;
    if (figure.mode == mode_with_idle) return "with idle time";
    return figure.mode == "user" || figure.mode == "kernel" ? figure.mode + " mode" : "";
}

Cells spread_cells(const std::optional<Spread> &spread) {
    if (!spread || !spread->deviation) return Cells(3);
    return {spread->mean == 0 ? "± " + readable(*spread->deviation)
                              : formatted("± {:.2f}%", 100 * *spread->deviation / std::abs(spread->mean)),
            readable(spread->min), readable(spread->max)};
}

class FigureLines {
  public:
    FigureLines(Report &report, const ResultRow &total)
        : report_(report), total_(total), parts_(parts_of(total)), runs_(total.rows(Scope::run)) {}

    const Parts &parts() const { return parts_; }

    Cells header(const char *kind) const {
        Cells cells{kind, parts_.rows.empty() ? "Value" : "Total"};
        if (!runs_.empty()) cells.insert(cells.end(), {"Deviation", "Lowest run", "Highest run"});
        if (parts_.is_summary()) {
            cells.insert(cells.end(), {"Min", parts_.kind, "Mean", "Max", parts_.kind});
        } else {
            for (const auto &name : parts_.names) cells.push_back(formatted("{} {}", parts_.kind, name));
        }
        if (parts_.shows_imbalance) cells.emplace_back("Imbalance");
        cells.emplace_back();
        return cells;
    }

    Cells line(const Figure &figure, std::string remark,
               const std::function<Value(const ResultRow &)> &value_in) const {
        const auto values_in = [&](std::span<const ResultRow> rows) {
            std::vector<Value> values(rows.size());
            std::ranges::transform(rows, values.begin(), value_in);
            return values;
        };
        Cells cells{label_of(figure), report_.cell(value_in(total_))};
        const auto append = [&](const Cells &more) { cells.insert(cells.end(), more.begin(), more.end()); };
        if (!runs_.empty()) append(spread_cells(spread_of(values_in(runs_))));
        const std::vector<Value> values = values_in(parts_.rows);
        const auto spread = spread_of(values);
        const bool is_own = figure.shared_by.empty();
        if (!parts_.is_summary()) {
            for (const Value &value : values) cells.push_back(report_.cell(value));
        } else if (!spread) {
            append(Cells(5));
        } else {
            append({report_.cell(values[spread->min_index]), parts_.names[spread->min_index],
                    readable(spread->mean), report_.cell(values[spread->max_index]),
                    parts_.names[spread->max_index]});
            if (spread->count < values.size() && is_own) {
                const auto missing = std::ranges::find_if(values, [](const Value &v) { return !v.number; });
                remark += formatted("{}{} in {} of {}", remark.empty() ? "" : ", ", report_.cell(*missing),
                                    values.size() - spread->count, values.size());
            }
        }
        if (parts_.shows_imbalance)
            cells.push_back(percent_cell(spread && is_own ? spread->imbalance() : std::nullopt));
        cells.push_back(remark);
        return cells;
    }

  private:
    Report &report_;
    const ResultRow &total_;
    Parts parts_;
    std::span<const ResultRow> runs_;
};

// Events and metrics apart, to keep the lines short.
void show_each_part(Report &report, const ResultGroup &group, const Parts &parts, bool events) {
    Table lines{{parts.kind}};
    for (const auto &name : parts.names) lines.push_back({name});
    for (std::size_t f = 0; f < group.figures.size(); ++f) {
        if (group.figures[f].is_event != events) continue;
        lines[0].push_back(label_of(group.figures[f]));
        for (std::size_t i = 0; i < parts.rows.size(); ++i)
            lines[i + 1].push_back(report.cell(parts.rows[i].values[f]));
    }
    if (lines[0].size() > 1) report.table(lines, "r");
}

}  // namespace

std::string thread_name(const RowId &id, bool with_process) {
    if (id.tid < 0) return std::to_string(id.pid);
    return with_process ? formatted("{}/{}", id.pid, id.tid) : std::to_string(id.tid);
}

void show_figures(Report &report, const Result &result, const ResultGroup &group, const ResultRow &total) {
    if (group.figures.empty()) return;
    const FigureLines lines(report, total);
    const Parts &parts = lines.parts();
    Table table{lines.header(group.figures.front().is_event ? "Event" : "Metric")};
    if (const bool is_region = &total != &group.total; is_region && (!parts.rows.empty() || result.runs > 1))
        table.push_back(lines.line({"(calls)"}, "", [](const ResultRow &row) {
            return Value{row.calls, 1};
        }));
    for (std::size_t f = 0; f < group.figures.size(); ++f) {
        const Figure &figure = group.figures[f];
        if (f > 0 && group.figures[f - 1].is_event && !figure.is_event)
            table.insert(table.end(), {Cells(), lines.header("Metric")});
        table.push_back(lines.line(figure, remark_on(result, figure),
                                   [f](const ResultRow &row) { return row.values[f]; }));
    }
    report.table(table, "l" + std::string(table[0].size() - 2, 'r') + "l");
    // A page has heat maps instead.
    if (!parts.is_summary() || report.is_page()) return;
    if (!report.has_detail()) return report.paragraph(formatted("--detail lists all {}.", parts.rows.size()));
    for (const bool events : {true, false}) show_each_part(report, group, parts, events);
}

}  // namespace hwtally::cli
