#include "client/cli/render/result_output.hpp"

#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/views/profile_view.hpp"
#include "client/cli/render/views/result_csv.hpp"
#include "client/cli/render/views/result_view.hpp"
#include "client/cli/render/writers/text.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Of each group, its metrics, or else its events.
std::string group_lines(const Result &result) {
    std::string lines;
    for (const ResultGroup &group : result.groups) {
        std::vector<std::string> figures;
        for (std::size_t f = 0; f < group.figures.size(); ++f) {
            const Figure &figure = group.figures[f];
            const Value &value = group.total.values[f];
            if (value.number && figure.is_event == group.figures.back().is_event)
                figures.push_back(with_unit(figure.name, figure.unit) + " " + Footnotes().cell(value));
        }
        if (!figures.empty()) lines += printable(group.name + ": " + joined(figures, ", ")) + "\n";
    }
    return lines;
}

}  // namespace

std::string result_text(const Result &result, bool detail) {
    return as_text([&](Report &report) { show_result(report, result); }, detail);
}

void write_result(Output &output, const Result &result, bool detail) {
    const View view = [&](Report &report) { show_result(report, result); };
    const auto write_part = [&](std::string_view part) { output.write(part); };
    write_report(output, {.name = result.mpi   ? "mpirun"
                                  : result.job ? "job"
                                               : "stat",
                          .text = [&] { return as_text(view, detail, write_part); },
                          .document = [&] { return result_document(result); },
                          .array_source = long_arrays(result),
                          .lines = [&](const LineSink &sink) { emit_result_csv(result, sink); },
                          .page = view,
                          .stacks = result.profile ? std::function([&] {
                              return folded_stacks(result.profile.value_or(Profile()));
                          })
                                                   : nullptr});
}

void write_saved(Output &output, const SavedResult &saved, bool detail) {
    if (saved.is_run()) return write_result(output, saved.result, detail);
    write_document(output, saved.document, detail, &saved.file);
}

void write_comparison(Output &output, const Comparison &comparison, bool detail) {
    const View view = [&](Report &report) { show_comparison(report, comparison); };
    write_report(output, {.name = "comparison",
                          .text = [&] { return as_text(view, detail); },
                          .document = [&] { return comparison_document(comparison); },
                          .table = [&] { return comparison_csv(comparison); },
                          .page = view});
    if (output.format() == Format::text || output.format() == Format::html) return;
    for (const Note &warning : comparison.warnings) print_warning(warning.text);
}

std::string brief_job_text(const Result &result) {
    return as_text([&](Report &report) { report.facts(job_facts(result)); }) + group_lines(result) +
           remark_lines("Warning", texts_of(result.warnings));
}

std::string placement_text(const PlacementFacts &placement) {
    return as_text([&](Report &report) { show_placement(report, placement); });
}

}  // namespace hwtally::cli
