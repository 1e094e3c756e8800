#include <algorithm>
#include <cstdio>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/stat/launchers.hpp"
#include "client/cli/commands/stat/run.hpp"
#include "client/cli/measure/counting/provenance.hpp"
#include "client/cli/measure/markers/likwid_programs.hpp"
#include "client/cli/measure/markers/marker_meter.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/profile/profile_meter.hpp"
#include "client/cli/measure/roofline/roofline.hpp"
#include "client/cli/render/live_report.hpp"
#include "client/cli/render/perf_fields.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/findings.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The runs of one hwtally stat, and their report.
class Stat {
  public:
    Stat(const StatOptions &options, DaemonLink &link, ResultWriter &reporter)
        : options_(options), reporter_(reporter), link_(link) {}

    int run() {
        result_ = {.exit_status = 0, .origin = provenance_here(link_)};
        result_.origin.command = options_.program;
        result_.origin.mode = options_.count.target == HWTALLY_TARGET_CPUS      ? Mode::system
                              : options_.count.target == HWTALLY_TARGET_PROCESS ? Mode::process
                                                                                : Mode::command;
        const char *variable = std::getenv("OMP_NUM_THREADS");
        const auto threads = parse_unsigned(variable != nullptr ? variable : "").value_or(0);
        if (result_.origin.mode == Mode::command && threads > 0 && threads < 1 << 20)
            result_.origin.omp_threads = static_cast<int>(threads);
        signals_.emplace();  // not before, so that Ctrl-C ends the wait for a daemon that hangs
        while (raw_.runs.size() < options_.runs && result_.exit_status == 0 && !result_.is_partial) {
            if (!add_run()) break;
        }
        const int status = result_.exit_status.value_or(0);
        if (raw_.runs.empty()) return status;
        conclude();
        reporter_.finish(std::move(result_));
        return status;
    }

  private:
    std::unique_ptr<Meter> open_meter(const CountRequest &request) {
        if (request.profile) return open_profile_meter(link_, request);
        try {
            if (!denial_) return open_daemon_meter(link_, request);
        } catch (const Error &error) {
            if (error.fault() != Fault::perf_denied) throw;
            denial_ = error;
            result_.origin.daemon.reset();
        }
        return open_usage_meter(request, *denial_);
    }

    void warn_now(const Notes &warnings) {
        add_notes(result_.warnings, warnings);
        for (const auto &warning : warnings) reporter_.warn(warning.text);
    }

    // Returns false if the run could not begin. Earlier runs are then still reported.
    bool add_run() {
        try {
            return count_run();
        } catch (const Error &error) {
            if (raw_.runs.empty()) throw;
            print_error(error);
            result_.exit_status = 125;
            return false;
        }
    }

    bool count_run() {
        CountRequest request = options_.count;
        std::optional<MarkerMemory> markers;
        if (request.has_markers) markers.emplace();
        std::optional<LikwidStandIn> stand_in;
        if (markers) stand_in.emplace(request.groups, request.cpus);
        std::optional<Child> child;
        watcher_.reset();
        if (request.is_pinned)
            placement_.emplace(options_.pin_order, options_.placement, options_.program[0]);
        if (!options_.program.empty()) {
            child.emplace(options_.program, *signals_, [&] {
                if (markers) MarkerMemory::prepare_program(markers->address());
                if (placement_) placement_->apply();
                if (stand_in) stand_in->apply();
            });
            if (request.target == HWTALLY_TARGET_COMMAND) request.pid = child->pid();
            if (placement_) watcher_.emplace(*placement_, child->pid(), "-C");
        }
        UsageWatcher usage(request);
        request.shared_family = usage.family();
        const auto meter =
            markers ? with_markers(open_meter(request), *markers, request) : open_meter(request);
        if (const auto warning = launcher_warning(options_.program);
            warning && request.target == HWTALLY_TARGET_COMMAND) {
            warn_now({{"launcher", *warning}});
        }
        if (placement_) warn_now(notes_with("placement", placement_->warnings()));

        if (!child && !options_.duration && isatty(STDERR_FILENO) != 0) {
            std::fputs(request.pid > 0 ? "hwtally: counting until the process ends, or until Ctrl-C\n"
                                       : "hwtally: counting until Ctrl-C\n",
                       stderr);
        }

        const RunOutcome run = [&] {
            const StepAside aside(request.cpus);
            return count_one_run({options_, *signals_, *meter, usage, reporter_, child ? &*child : nullptr,
                                  watcher_ ? &*watcher_ : nullptr});
        }();
        result_.exit_status = run.exit_status;
        if (run.exec_failure) {
            print_error(*run.exec_failure);
            return false;
        }
        record(run, meter->account(), request.pid);
        return true;
    }

    void record(const RunOutcome &run, const Meter::Account &account, pid_t pid) {
        const bool is_whole = run.exit_status == 0 && !run.was_interrupted && !account.has_gap;
        result_.is_partial = run.was_interrupted || account.has_gap;
        if (!is_whole && !raw_.runs.empty()) {
            result_.warnings.push_back(
                {"failed_run",
                 formatted("run {} did not end well, and is left out of the figures", raw_.runs.size() + 1)});
            return add_notes(result_.warnings, account.warnings);
        }
        if (result_.origin.mode != Mode::system) result_.origin.pid = pid;
        raw_.groups = account.groups;
        if (!raw_.marked.empty()) raw_.earlier_marked.push_back(std::move(raw_.marked));
        raw_.marked = account.marked;
        raw_.profile = account.profile;
        raw_.add_run(run.reading);
        usages_.push_back(run.usage);
        add_notes(result_.notes, account.notes);
        add_notes(result_.warnings, account.warnings);
        if (watcher_ && raw_.runs.size() == 1)
            add_notes(result_.warnings, notes_with("placement", watcher_->warnings()));
        if (run.was_interrupted)
            result_.notes.push_back({"interrupted", "the run was interrupted, so the result is partial"});
    }

    void conclude() {
        Provenance &origin = result_.origin;
        for (const Row &row : raw_.sum.groups.front().cpus) origin.cpus.push_back(row.cpu);
        if (raw_.runs.size() < options_.runs) {
            result_.is_partial = true;
            result_.notes.push_back({"fewer_runs", formatted("the figures cover {} of the {} runs asked for",
                                                             raw_.runs.size(), options_.runs)});
        }
        add_notes(result_.notes, note_on_time_elsewhere(raw_));
        if (const auto period = options_.count.sample_period;
            options_.has_bare_period && std::cmp_greater(period.count(), raw_.sum.elapsed_ns)) {
            const double seconds = std::chrono::duration<double>(period).count();
            result_.warnings.push_back(
                {"long_period", formatted("-t {0} means {0} seconds, which is longer than the run; for "
                                          "milliseconds, write -t {0}ms",
                                          seconds)});
        }
        const Format format = options_.destination.format();
        if (format != Format::text && format != Format::csv) origin.places = cpu_places(origin);
        if (watcher_) origin.placement = watcher_->facts();
        result_.roofline = find_roofline(raw_, origin, link_);
        const auto traffic_alone = find_traffic_alone(raw_, origin, link_);
        evaluate(std::move(raw_), result_);
        result_.usage = usage_of_mean_run(usages_);
        result_.findings = findings_of(result_, traffic_alone);
    }

    const StatOptions &options_;
    ResultWriter &reporter_;
    DaemonLink &link_;
    std::optional<Signals> signals_;
    std::optional<Error> denial_;
    std::optional<Placement> placement_;
    std::optional<PlacementWatcher> watcher_;
    RawCounts raw_;
    std::vector<RunUsage> usages_;  // one for each run
    Result result_;
};

}  // namespace

int count_and_report(const StatOptions &options, DaemonLink &link, ResultWriter &writer) {
    return Stat(options, link, writer).run();
}

int run_stat(const Arguments &arguments) {
    const StatOptions options = parse_stat_options(arguments);
    Destination destination = options.destination;
    if (options.separator) destination.format = Format::csv;
    Output output(destination, options.program.empty() ? STDOUT_FILENO : STDERR_FILENO);
    const bool has_timeline = options.count.sample_period.count() > 0;
    LiveReport report(output, has_timeline, options.detail);
    PerfFields fields(output, options.separator.value_or(""), options.labels, has_timeline);
    DaemonLink link(options.count.cpus);
    return count_and_report(options, link, options.separator ? static_cast<ResultWriter &>(fields) : report);
}

}  // namespace hwtally::cli
