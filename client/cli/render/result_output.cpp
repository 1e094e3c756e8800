#include "client/cli/render/result_output.hpp"

#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/views/profile_view.hpp"
#include "client/cli/render/views/result_csv.hpp"
#include "client/cli/render/views/result_view.hpp"
#include "client/cli/render/writers/text.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

#include <algorithm>

namespace hwtally::cli {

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
    std::string text = as_text([&](Report &report) { report.facts(job_facts(result)); }) +
                       remark_lines("Finding", texts_of(result.findings));
    for (const Cells &line : group_lines(result)) text += printable(line[0] + ": " + line[1]) + "\n";
    return text + remark_lines("Warning", texts_of(result.warnings));
}

std::string job_line(const Result &result) {
    const JobTally &tally =
        result.job.value().tally;  // NOLINT(bugprone-unchecked-optional-access): it is a job's
    std::string line = formatted("hwtally: nodes={} core_hours={:.6g} wasted={:.6g}", tally.nodes,
                                 tally.held_core_s / 3600, tally.wasted_core_s() / 3600);
    for (const auto &[name, share] :
         {std::pair{"cpu_use", tally.cpu_use()},
          {"memory_use", tally.memory_use()},
          {"gpu_use", tally.gpu_use.is_lower_bound ? std::nullopt : tally.gpu_use.number}}) {
        if (share) line += formatted(" {}={:.0f}%", name, 100 * *share);
    }
    if (tally.energy.number && !tally.energy.is_lower_bound)
        line += formatted(" kwh={:.4g}", *tally.energy.number / 3.6e6);
    for (const Note &finding : result.findings) line += " " + finding.code;
    const bool lacks_nodes = std::ranges::count(result.notes, "one_node", &Note::code) > 0;
    return line + (tally.partial_jobs > 0 || lacks_nodes ? " partial\n" : "\n");
}

std::string placement_text(const PlacementFacts &placement) {
    return as_text([&](Report &report) { show_placement(report, placement); });
}

}  // namespace hwtally::cli
