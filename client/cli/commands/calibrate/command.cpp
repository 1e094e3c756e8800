#include <cerrno>

#include "client/cli/commands/calibrate/actions.hpp"
#include "client/cli/commands/calibrate/calibrator.hpp"
#include "client/cli/commands/calibrate/idle_watch.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/options/topology_options.hpp"
#include "client/cli/measure/daemon/stored_calibration.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/calibration/mpi_messages.hpp"

namespace hwtally::cli {
namespace {

using calibration::Part;
using calibration::part_names;

std::set<Part> chosen_parts(const std::vector<std::string> &lists) {
    std::set<Part> parts;
    for (std::size_t i = 0; i < part_names.size() && lists.empty(); ++i) parts.insert(static_cast<Part>(i));
    for (const auto &list : lists) {
        for (const auto name : split(list, ',')) {
            const auto *found = std::ranges::find(part_names, lowercase(trimmed(name)));
            if (found == part_names.end())
                throw Error(Fault::usage, "there is no part " + in_quotes(name),
                            "choose from " + joined({part_names.begin(), part_names.end()}, ", "));
            parts.insert(static_cast<Part>(found - part_names.begin()));
        }
    }
    return parts;
}

void write_plan(Output &output, const CalibrationSubject &subject, const CalibrationOptions &options) {
    Document steps = Document::array();
    double total = 0;
    for (const auto &step : plan_calibration(subject, options)) {
        steps.push_back({{"part", part_names.at(static_cast<std::size_t>(step.part))},
                         {"step", step.what},
                         {"measurements", step.measurements},
                         {"predicted_s", step.seconds}});
        total += step.seconds;
    }
    write_document(output,
                   new_document("calibration_plan",
                                {{"cpus", subject.nominal.cpus}, {"predicted_s", total}, {"steps", steps}}));
}

// Under mpirun or srun, the ranks measure the messages between them. All but the first become the probe.
void take_rank(const Launch &launch, bool has_chosen_parts, CalibrationOptions &options) {
    refuse_if(has_chosen_parts && options.parts != std::set{Part::communication},
              "under a launcher of several ranks, only communication is measured",
              "run the other parts in one process that has the whole node");
    refuse_if(!options.with_mpi, "several ranks were launched, but MPI is left out or was not built in",
              "run one process, or build hwtally where MPI is installed");
    options.parts = {Part::communication};
    options.is_rank = true;
    if (launch.rank == 0U) return;
    const std::string probe = calibration::mpi_probe_path();
    execl(probe.c_str(), probe.c_str(), nullptr);
    throw Error(Fault::system, formatted("can't start {}: {}", probe, errno_text(errno)),
                "install hwtally on every node");
}

// The calibration that some parts add to. Where there is none, what they rest on is measured too.
std::optional<CalibrationRecord> earlier_calibration(const CalibrationSubject &subject, bool may_ask,
                                                     CalibrationOptions &options) {
    std::optional<CalibrationRecord> earlier;
    try {
        if (may_ask && options.parts.size() < part_names.size())
            earlier = find_calibration({}, HWTALLY_CALIBRATION_CURVES);
    } catch (const Error &error) {
        if (error.fault() != Fault::not_found) throw;
    }
    const bool is_of_same_cpus = earlier && earlier->cpus == subject.nominal.cpus &&
                                 earlier->cores == subject.nominal.cores &&
                                 earlier->domains == subject.nominal.domains;
    if (!is_of_same_cpus && !options.is_rank) earlier.reset();
    std::set<Part> &parts = options.parts;
    if ((parts.contains(Part::memory) || parts.contains(Part::ceilings)) &&
        (!earlier || earlier->sharing.empty()))
        parts.insert(Part::sharing);
    if (parts.contains(Part::sharing) && (!earlier || earlier->caches.empty())) parts.insert(Part::caches);
    return earlier;
}

int measure_calibration(const Arguments &arguments) {
    CommandLine line(
        "calibrate",
        "Measures the node's caches, memory, message costs and ceilings, and stores the result.\n"
        "Further commands: calibrate show, list, export, import, delete and check.",
        "  hwtally calibrate\n  hwtally calibrate --only caches\n  hwtally calibrate --dry-run --topology "
        "big.xml\n"
        "  mpirun -np 16 --map-by node hwtally calibrate");
    for (const char *word : {"show", "list", "export", "import", "delete", "check"}) line.action(word);
    std::vector<std::string> only;
    std::optional<std::string> cpus;
    bool dry_run = false, no_mpi = false, no_store = false, no_reference = false, curves = false,
         if_idle = false;
    CalibrationOptions options;
    TopologyOptions machine;
    OutputOptions destination;
    line.repeatable("--only,--part", "PARTS", only,
                    "Of caches, sharing, memory, communication and ceilings; the rest is kept");
    line.option("-c,--cpus", "EXPR", cpus, "The CPUs (all that are allowed, of the fastest kind)");
    line.flag("--all-pairs", options.all_pairs, "Measure every pair of CPUs, and infer none");
    line.flag("--small-pages", options.small_pages, "Use no huge pages");
    line.flag("--no-mpi", no_mpi, "Send messages through shared memory only");
    line.flag("--no-store", no_store, "Only report; no daemon is needed");
    line.flag("--no-reference", no_reference, "As an admin, don't make it the node's reference");
    line.flag("--curves", curves, "Report the raw curves of pairs of CPUs too, in JSON, XML and CSV");
    line.flag("--if-idle", if_idle, "Give way to any job, and store nothing that other work has disturbed");
    line.flag("--dry-run", dry_run, "Print the plan and its time, and measure nothing");
    add_topology_options(line, machine);
    destination.add_to(line);
    line.parse(arguments);
    options.parts = chosen_parts(only);
    options.with_mpi = !no_mpi && !calibration::mpi_probe_path().empty();
    if (const Launch launch = current_launch(); launch.rank && launch.ranks > 1 && !dry_run)
        take_rank(launch, !only.empty(), options);

    Output output(destination, STDOUT_FILENO);
    const CalibrationSubject subject(Topology(machine), cpus, !dry_run);
    const auto earlier =
        earlier_calibration(subject, !no_store && (!dry_run || machine.is_this_machine()), options);
    if (dry_run) {
        write_plan(output, subject, options);
        return 0;
    }
    // A store that can't be used is better known before the work.
    if (!no_store) DaemonLink().ask<hwtally_calibrations>(hwtally_list_calibrations);
    std::optional<IdleWatch> watch;
    if (if_idle) watch.emplace();
    CalibrationRecord record = Calibrator(subject, options, earlier).run();
    if (watch) watch->finish();
    if (watch && !record.trusted) {
        print_warning("the node was busy or under a lease; nothing was stored");
        no_store = true;
    }
    int status = Interruption::exit_status();
    const bool is_partial = status != 0;
    try {
        if (!no_store && !is_partial) record = store_calibration(record, !no_reference);
    } catch (const Error &error) {
        print_error(error.at("the calibration was not stored"));
        status = 1;
    }
    write_calibration(output, record, curves || status == 1, is_partial);
    if (output.is_file() || output.format() != Format::text) {
        for (const auto &warning : record.warnings) print_warning(warning);
    }
    return status;
}

}  // namespace

int run_calibrate(const Arguments &arguments) {
    if (arguments.empty() || arguments.front().starts_with('-')) return measure_calibration(arguments);
    const std::string &action = arguments.front();
    const Arguments rest(arguments.begin() + 1, arguments.end());
    if (action == "show") return show_calibration(rest);
    if (action == "list") return list_calibrations(rest);
    if (action == "export") return export_calibration(rest);
    if (action == "import") return import_calibration(rest);
    if (action == "delete") return delete_calibration(rest);
    if (action == "check") return check_calibration(rest);
    throw Error(Fault::usage, "calibrate has no command " + in_quotes(action),
                "use show, list, export, import, delete or check; a single part is run with --only");
}

}  // namespace hwtally::cli
