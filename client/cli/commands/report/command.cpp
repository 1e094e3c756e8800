// hwtally report: shows saved results again, as a page or as text, compares two, or studies many.
#include <unistd.h>

#include <cstdio>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/render/result_output.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/writers/document.hpp"
#include "client/cli/result/comparison.hpp"
#include "client/cli/result/gate.hpp"
#include "client/cli/result/ranks/merge.hpp"
#include "client/cli/result/result_file.hpp"
#include "client/cli/result/study.hpp"
#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/os/overwrite_guard.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

struct ReportOptions {
    std::vector<std::string> files;
    std::vector<ChangeLimit> limits;
    std::vector<std::size_t> counts;  // of --over
    bool is_study = false;
    bool detail = false;
    OutputOptions destination;

    explicit ReportOptions(const Arguments &arguments) {
        CommandLine line(
            "report",
            "Shows a saved result as one self-contained page, or as text. Of two runs, shows what changed.\n"
            "Of more, shows how they scale. The results of the ranks of one MPI run are merged.",
            "  hwtally stat -m -t 100ms -C 0-3 -o run.json ./app\n"
            "  hwtally report run.json -o run.html\n"
            "  hwtally report rank-*.json\n"
            "  hwtally report before.json after.json\n"
            "  hwtally report before.json after.json -o change.html\n"
            "  hwtally report before.json after.json --fail-above 'CPU time=5%'\n"
            "  hwtally report threads-*.json -o scaling.html");
        std::vector<std::string> above, below;
        line.positionals("FILE", files, "A result that was saved as JSON; - is standard input");
        line.flag("--detail", detail, "In text, add the figures of every region, CPU and rank");
        line.repeatable("--fail-above", "NAME=N%", above,
                        "Exit with 3 if that figure has risen by more; NAME@PLACE for a region or function");
        line.repeatable("--fail-below", "NAME=N%", below, "The same if it has fallen by more");
        std::optional<std::string> over;
        line.flag("--study", is_study, "Show how two runs scale, as for three or more");
        line.option("--over", "N,N,...", over,
                    "In a study, the threads or ranks of each run, in the files' order");
        line.flag("--html", destination.html, "Report as HTML");
        destination.add_to(line);
        line.parse(arguments);
        refuse_if(files.empty(), "there is no result to show",
                  "name a file that 'hwtally stat -o FILE.json' or another command wrote");
        for (const auto &text : above) limits.push_back(ChangeLimit::parse(text, true));
        for (const auto &text : below) limits.push_back(ChangeLimit::parse(text, false));
        refuse_if(!limits.empty() && files.size() != 2, "--fail-above and --fail-below compare two results",
                  "name the baseline, and then the new result");
        const std::string list = over.value_or("");
        for (const auto count : over ? split(list, ',') : std::vector<std::string_view>())
            counts.push_back(parse_positive(std::string(trimmed(count)), "--over", 1 << 30));
        is_study = is_study || over;
        refuse_if(over && counts.size() != files.size(), "--over needs one number for each file",
                  "give them in the files' order; the shell puts run-16 before run-2");
        refuse_if(is_study && (files.size() < 2 || !limits.empty()),
                  "a study takes several runs, and no limits",
                  "name two files or more, and leave out --fail-above and --fail-below");
        for (const auto &file : files) note_input(file == "-" ? "/dev/stdin" : file);
    }
};

// The ranks of one MPI run; or nothing, for results that stand side by side.
std::vector<Result> take_ranks(std::vector<SavedResult> &saved) {
    // The same rank of several runs is treated like whole runs.
    const auto is_like_first = [&](const SavedResult &each) {
        return each.result.origin.rank == saved[0].result.origin.rank;
    };
    if (std::ranges::all_of(saved, is_like_first) ||
        !std::ranges::all_of(saved, is_rank, &SavedResult::result))
        return {};
    std::vector<Result> ranks;
    for (SavedResult &each : saved) {
        try {
            check_rank(each.result);
        } catch (const Error &error) {
            throw error.at(printable(each.file));
        }
        ranks.push_back(std::move(each.result));
    }
    return ranks;
}

}  // namespace

int run_report(const Arguments &arguments) {
    const ReportOptions options(arguments);
    Output output(options.destination, STDOUT_FILENO, Format::folded);
    const std::size_t files = options.files.size();
    if (files == 1 && output.format() == Format::json) {
        write_json(output, load_document(options.files[0]));
        output.flush();
        return 0;
    }
    const SampleDetail detail =
        files > 1 || output.format() == Format::html ? SampleDetail::totals : SampleDetail::with_cpus;
    raise_file_limit();  // each long timeline takes a file
    std::vector<SavedResult> saved;
    saved.reserve(files);
    for (const auto &file : options.files) saved.push_back(load_result(file, detail));
    if (std::vector<Result> ranks = take_ranks(saved); !ranks.empty()) {
        refuse_if(!options.limits.empty(), "the two results are ranks of one MPI run, and are not compared",
                  "merge each run's ranks with 'hwtally report rank-*.json -o run.json', and compare those");
        refuse_if(options.is_study, "the results are ranks of one MPI run, and make no study",
                  "merge each run's ranks with 'hwtally report rank-*.json -o run.json', and name those");
        write_result(output, merge_ranks(std::move(ranks)), options.detail);
        return 0;
    }
    if (files > 2 || options.is_study) {
        const Document study = study_document(saved, options.counts);
        write_document(output, study, options.detail);
        for (const std::string &warning : JsonValue(study)["warnings"].texts()) {
            if (output.format() == Format::csv) print_warning(warning);
        }
        return 0;
    }
    if (files == 1) {
        write_saved(output, saved[0], options.detail);
        return 0;
    }
    const Comparison comparison = compare_results(saved[0], saved[1]);
    write_comparison(output, comparison, options.detail);
    if (options.limits.empty()) return 0;
    const GateOutcome outcome = apply_limits(comparison, options.limits);
    for (const std::string &line : outcome.lines) std::fprintf(stderr, "%s\n", line.c_str());
    return outcome.has_passed ? 0 : 3;
}

}  // namespace hwtally::cli
