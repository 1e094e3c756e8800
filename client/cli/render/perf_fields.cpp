#include "client/cli/render/perf_fields.hpp"

#include <algorithm>
#include <cmath>

#include "client/cli/render/model/cells.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/writers/csv.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// perf marks an event that it could count in user mode alone.
std::string name_in_perf(const Figure &event) {
    const bool is_plain = event.name.find_first_of(":/") == std::string::npos;
    return event.name + (event.mode == "user" && is_plain ? ":u" : "");
}

// Its value, its unit and its name. perf has no way to say "at least".
Cells count_in_perf(const Figure &event, const Value &value) {
    const bool is_clock = event.unit == "ns";
    std::string number = event.mode.empty() ? "<not supported>" : "<not counted>";
    if (value.number && !value.is_lower_bound)
        number = formatted("{:.{}f}", *value.number / (is_clock ? 1e6 : 1), event.unit.empty() ? 0 : 2);
    return {number, is_clock ? "msec" : event.unit, name_in_perf(event)};
}

// Of the mean, as perf gives it.
std::string error_in_perf(const std::optional<Spread> &spread) {
    if (!spread || !spread->deviation || spread->mean == 0) return "0.00%";
    return formatted("{:.2f}%", 100 * *spread->deviation / std::sqrt(spread->count) / spread->mean);
}

}  // namespace

void PerfFields::add_comment(const std::string &text) {
    if (std::ranges::count(comments_, text) != 0) return;
    comments_.push_back(text);
    unwritten_ += "# " + printable(text) + "\n";
}

void PerfFields::warn(const std::string &warning) {
    if (!output_.is_standard_error() && std::ranges::count(comments_, warning) == 0) print_warning(warning);
    add_comment(warning);
}

void PerfFields::add_line(Cells cells, std::optional<double> t_s) {
    for (std::string &cell : cells) cell = csv_cell(cell, separator_);
    if (t_s) cells.insert(cells.begin(), formatted("{:16.9f}", *t_s));
    unwritten_ += joined(cells, separator_) + "\n";
}

void PerfFields::add_row(const ResultGroup &group, const ResultRow &row, std::size_t runs,
                         std::optional<double> t_s) {
    for (std::size_t f = 0; f < group.figures.size(); ++f) {
        const Figure &figure = group.figures[f];
        const Value &value = row.values[f];
        const bool is_known = value.number && !value.is_lower_bound;
        if (value.number && !is_known && !t_s)
            add_comment(formatted("{} is at least {}", figure.name, exact(value.number)));
        Cells cells = figure.is_event ? count_in_perf(figure, value) : Cells(3);
        if (figure.is_event && labels_.contains(figure.name)) cells[2] = figure.name;
        if (figure.is_event && !value.number && !t_s) add_comment("not counted: " + value.reason);
        if (runs > 1)
            cells.push_back(figure.is_event ? error_in_perf(spread_over(row.rows(Scope::run), f)) : "");
        if (figure.is_event) {
            const double percent = value.coverage < 1 ? std::min(100 * value.coverage, 99.99) : 100;
            cells.insert(cells.end(), {std::to_string(row.counts[f].running_ns / runs),
                                       formatted("{:.2f}", figure.mode.empty() ? 100 : percent), "", ""});
        } else {
            cells.insert(cells.end(), {"", "", figure_text(value.number.value_or(0)),
                                       with_unit(figure.name, figure.unit)});
        }
        if (figure.is_event || is_known) add_line(std::move(cells), t_s);
    }
}

void PerfFields::add_sample(const std::vector<CountedGroup> &groups, const Reading &sample) {
    for (std::size_t g = 0; g < groups.size() && !failure_; ++g) {
        const Row &total = sample.groups.at(g).total;
        if (total.time_ns == 0) continue;  // it was another group's turn
        add_row(group_without_rows(groups[g]), evaluated(groups[g], total), 1, seconds_of(sample.elapsed_ns));
    }
}

void PerfFields::flush() {
    try {
        if (unwritten_.empty() || failure_) return;
        output_.write(std::exchange(unwritten_, {}));
        output_.flush_part();
    } catch (const Error &error) {
        failure_ = error;
    }
}

void PerfFields::finish(Result result) {
    for (const Note &warning : result.warnings) warn(warning.text);
    for (const Note &note : result.notes) add_comment(note.text);
    for (const ResultGroup &group : result.groups) {
        if (!has_timeline_) add_row(group, group.total, result.runs, std::nullopt);
    }
    if (failure_) throw Error(*failure_);
    output_.write(unwritten_);
    output_.flush();
}

}  // namespace hwtally::cli
