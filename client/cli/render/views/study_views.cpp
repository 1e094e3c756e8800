// The report of many runs: a column for each, and plots over their threads or ranks.
#include <map>

#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/views/result_view.hpp"
#include "client/cli/result/result_json.hpp"

namespace hwtally::cli {
namespace {

using StudyFigures = std::vector<JsonValue>;

std::string study_label(const JsonValue &figure) {
    return with_unit(figure["name"].text(), figure["unit"].text());
}

class StudyView {
  public:
    StudyView(Report &report, const JsonValue &study)
        : report_(report), over_(study["over"].text()), runs_(study["runs"].items()) {
        for (const JsonValue &figure : study["figures"].items()) {
            if (figure["values"].items().size() != runs_.size())
                figure["values"].refuse("must have one for each run");
            auto &scopes = figure["group"] ? counts_ : times_;
            const std::pair key(figure["group"].text(), figure["region"].text());
            const auto [place, is_new] = places_.try_emplace(key, scopes.size());
            (is_new ? scopes.emplace_back() : scopes[place->second]).push_back(figure);
        }
    }

    void show() {
        if (times_.empty()) return;
        show_runs();
        plot_scaling();
        if (times_.size() > 1) show_region_times();
        for (const StudyFigures &scope : counts_) {
            const std::string group = scope[0]["group"].text();
            if (scope[0]["region"]) {
                report_.fold(formatted("Region {}, group {}", scope[0]["region"].text(), group),
                             [&] { show_table(scope); });
                continue;
            }
            report_.section("Group " + group);
            show_table(scope);
            for (const JsonValue &figure : scope) {
                if (over_.empty() || figure["kind"].text() != "metric") continue;
                report_.chart(
                    Plot{study_label(figure), axis(), {}, Plot::Size::small, {series_of(figure, "", 0)}});
            }
        }
    }

  private:
    PlotAxis axis() const { return {over_, PlotAxis::Scale::counts}; }
    std::string cell(const JsonValue &figure, std::size_t run) {
        return report_.cell(read_value(figure["values"].items()[run]));
    }

    PlotSeries series_of(const JsonValue &figure, const std::string &name, std::size_t colour) const {
        PlotSeries series{name, {}, colour};
        const auto values = figure["values"].items();
        for (std::size_t run = 0; run < runs_.size(); ++run) {
            const Value value = read_value(values[run]);
            series.points.push_back({runs_[run]["count"].real(),
                                     value.is_lower_bound ? std::nullopt : value.number,
                                     runs_[run]["file"].text() + ": " + number_cell(values[run]["value"])});
        }
        return series;
    }

    void show_runs() {
        Table table{{over_}};
        for (const JsonValue &figure : times_[0]) table[0].push_back(study_label(figure));
        table[0].insert(table[0].end(), {"File", "Command"});
        for (std::size_t run = 0; run < runs_.size(); ++run) {
            Cells &cells = table.emplace_back(Cells{runs_[run]["count"].text()});
            for (const JsonValue &figure : times_[0]) cells.push_back(cell(figure, run));
            cells.insert(cells.end(), {runs_[run]["file"].text(), as_typed(runs_[run]["command"].texts())});
        }
        report_.section(over_.empty() ? "Runs" : "Scaling");
        report_.table(table, std::string(1 + times_[0].size(), 'r') + "l");
        if (!over_.empty())
            report_.paragraph(
                "Speed-up is against the topmost run that ended well, and holds if all do the same work.");
    }

    // The figures of a time are itself, its speed-up and its efficiency.
    void plot_scaling() {
        constexpr std::size_t most_lines = 6, grey_and_dashed = 13;
        if (over_.empty() || times_[0].size() < 3) return;
        if (times_.size() > most_lines && report_.is_page())
            report_.paragraph(formatted("The plots have the first {} regions.", most_lines - 1));
        for (const std::size_t f : {1, 2}) {
            Plot plot{study_label(times_[0][f]), axis(), {}};
            for (const StudyFigures &time : std::span(times_).first(std::min(times_.size(), most_lines))) {
                const std::string name =
                    time[0]["region"] ? "region " + time[0]["region"].text() : "whole run";
                if (f < time.size()) plot.series.push_back(series_of(time[f], name, plot.series.size()));
            }
            PlotSeries ideal{"ideal", {}, grey_and_dashed};
            for (const PlotPoint &point : plot.series[0].points) {
                if (!point.y) continue;
                ideal.points.push_back({point.x, f == 2                 ? 100
                                                 : ideal.points.empty() ? 1
                                                                        : point.x / ideal.points[0].x});
            }
            plot.series.push_back(ideal);
            report_.chart(plot);
        }
    }

    Cells header(Cells first) const {
        for (const JsonValue &run : runs_) first.push_back(run[over_.empty() ? "file" : "count"].text());
        return first;
    }

    void show_region_times() {
        Table table{header({"Region", over_.empty() ? "" : over_ + ":"})};
        for (const StudyFigures &time : std::span(times_).subspan(1)) {
            for (const JsonValue &figure : time) {
                table.push_back({&figure == time.data() ? figure["region"].text() : "", study_label(figure)});
                for (std::size_t run = 0; run < runs_.size(); ++run)
                    table.back().push_back(cell(figure, run));
            }
        }
        report_.section("Regions");
        report_.table(table, "llr");
    }

    void show_table(const StudyFigures &figures) {
        Table table{header({over_.empty() ? "" : over_ + ":"})};
        for (const JsonValue &figure : figures) {
            table.push_back({study_label(figure)});
            for (std::size_t run = 0; run < runs_.size(); ++run) table.back().push_back(cell(figure, run));
        }
        report_.table(table);
    }

    Report &report_;
    const std::string over_;
    const std::vector<JsonValue> runs_;
    std::vector<StudyFigures> times_, counts_;  // of the whole run and of each region; those by group
    std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

void show_study(Report &report, const JsonValue &study) {
    show_remarks(report, study);
    StudyView(report, study).show();
}

Table study_csv(const JsonValue &study) {
    Table table{{"file", "count", "group", "region", "kind", "name", "value", "unit", "coverage", "reason"}};
    const auto runs = study["runs"].items();
    for (const JsonValue &figure : study["figures"].items()) {
        const auto values = figure["values"].items();
        for (std::size_t run = 0; run < std::min(runs.size(), values.size()); ++run) {
            const Value value = read_value(values[run]);
            table.push_back({runs[run]["file"].text(), runs[run]["count"].text(), figure["group"].text(),
                             figure["region"].text(), figure["kind"].text(), figure["name"].text(),
                             exact(value.number), figure["unit"].text(),
                             value.number ? exact(value.coverage) : "",
                             value.is_lower_bound ? "at least" : value.reason});
        }
    }
    return table;
}

}  // namespace

DocumentKinds study_views() {
    return {{"study", "study", show_study, study_csv}};
}

}  // namespace hwtally::cli
