#include "client/cli/commands/tuning/tuning.hpp"

#include <algorithm>
#include <array>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/process/child.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

struct TuningOptions {
    std::optional<std::string> cpus;
    std::optional<std::string> duration;
    bool for_job = false;
    bool is_lasting = false;
    bool undoes = false;
    std::optional<std::string> lease_to_end;
    bool is_quiet = false;
    OutputOptions destination;
    std::vector<std::string> program;

    void add_to(CommandLine &line) {
        line.option("-c,--cpus", "EXPR", cpus,
                    "The CPUs (default: show all, and change those that you may run on)");
        line.option("-S,--for", "TIME", duration, "Return at once, and keep the change for this long");
        line.flag("--job", for_job, "Keep it until your job ends (the default in a job; else an hour)");
        line.flag("--lasting", is_lasting, "Keep it until it is undone or the node reboots (admins only)");
        line.flag("--undo", undoes, "End your leases on the CPUs, other than those of running commands");
        line.option("--end", "ID", lease_to_end, "End this lease; an admin may end anyone's");
        line.flag("-q,--quiet", is_quiet, "Report nothing but failures");
        destination.add_to(line);
        line.program(program);
    }

    void check(bool has_changes) const {
        const int terms = int{duration.has_value()} + int{for_job} + int{is_lasting} + int{!program.empty()};
        refuse_if(terms > 1, "a change holds for a program, for a time, for the job, or lasts",
                  "give one of them");
        refuse_if(terms == 1 && !has_changes, "there is nothing to change", "name a setting; see --help");
        refuse_if(int{has_changes} + int{undoes} + int{lease_to_end.has_value()} > 1,
                  "a change, --undo and --end exclude each other", "run one command for each");
        refuse_if(lease_to_end && !parse_unsigned(*lease_to_end), "--end takes the number of a lease",
                  "'hwtally status' lists them");
    }

    hwtally_term term() const {
        return !program.empty() ? HWTALLY_TERM_CONNECTION
               : duration       ? HWTALLY_TERM_TIME
               : for_job        ? HWTALLY_TERM_JOB
               : is_lasting     ? HWTALLY_TERM_LASTING
                                : HWTALLY_TERM_USUAL;
    }

    // A plain list may name CPUs that this process can't run on, such as isolated ones.
    std::vector<std::uint32_t> chosen_cpus(bool has_changes) const {
        std::vector<int> chosen = !cpus ? (has_changes ? affinity_of(0) : std::vector<int>())
                                        : parse_range_list(*cpus).value_or(std::vector<int>());
        if (cpus && chosen.empty()) chosen = resolve_cpus(*cpus);
        chosen = distinct(chosen);
        return {chosen.begin(), chosen.end()};
    }
};

// Features have their names in capitals.
bool concerns(const hwtally_lease &lease, bool is_frequency, const std::vector<std::uint32_t> &cpus) {
    const auto is_of_kind = [&](const hwtally_change *change) {
        return (lowercase(change->name) == change->name) == is_frequency;
    };
    return std::ranges::any_of(std::span(lease.changes, lease.change_count), is_of_kind) &&
           (cpus.empty() || std::ranges::find_first_of(cpus, items(lease.cpus)) != cpus.end());
}

class Tuning {
  public:
    Tuning(const TuningOptions &options, const Tunable &tunable, std::vector<NamedChange> changes)
        : options_(options),
          tunable_(tunable),
          changes_(std::move(changes)),
          duration_(options.duration ? parse_duration(*options.duration, "--for").count() : 0),
          cpus_(options.chosen_cpus(!changes_.empty())),
          output_(options.destination, options.program.empty() ? STDOUT_FILENO : STDERR_FILENO) {}

    int run() {
        if (options_.undoes) undo();
        if (options_.lease_to_end)
            link_.check(hwtally_end_lease(link_.client(), *parse_unsigned(*options_.lease_to_end)));
        const std::uint64_t id = changes_.empty() ? 0 : begin_lease();
        Document report;
        const bool has_acted = id != 0 || options_.undoes || options_.lease_to_end;
        if (!options_.is_quiet || !has_acted) report = with_leases(tunable_.show(link_, cpu_list()), id);
        if (!options_.program.empty()) {
            exit_status_ = run_program();
            end_after_program(id);
        }
        report["exit_status"] = exit_status_;
        if (!options_.is_quiet) write_document(output_, report);
        return exit_status_.value_or(0);
    }

  private:
    hwtally_numbers cpu_list() const { return {cpus_.size(), cpus_.data()}; }

    std::uint64_t begin_lease() {
        std::vector<hwtally_change> changes;
        for (const auto &[name, value] : changes_) changes.push_back({name.c_str(), value.c_str()});
        return link_
            .ask<hwtally_lease>(hwtally_begin_lease, cpu_list(), changes.data(), changes.size(),
                                options_.term(), duration_)
            ->id;
    }

    void undo() {
        const auto uid = link_.ask<hwtally_node>(hwtally_get_node)->caller_uid;
        const auto leases = link_.ask<hwtally_leases>(hwtally_list_leases);
        std::optional<Error> failure;
        for (const hwtally_lease *lease : items(*leases)) {
            if (lease->uid != uid || lease->term == HWTALLY_TERM_CONNECTION ||
                !concerns(*lease, tunable_.is_frequency, cpus_))
                continue;
            try {
                if (const int status = hwtally_end_lease(link_.client(), lease->id); status != -ENOENT)
                    link_.check(status);
            } catch (const Error &error) {
                failure = error;
            }
        }
        if (failure) throw Error(*failure);
    }

    Document with_leases(Document settings, std::uint64_t own_id) {
        const auto all = link_.ask<hwtally_leases>(hwtally_list_leases);
        settings["leases"] = Document::array();
        for (const hwtally_lease *lease : items(*all)) {
            if (concerns(*lease, tunable_.is_frequency, cpus_))
                settings["leases"].push_back(lease_document(lease));
        }
        settings["lease"] = or_null(own_id);
        return settings;
    }

    int run_program() const {
        Signals signals;
        Child child(options_.program, signals);
        if (const auto failure = child.release()) {
            print_error(failure->error);
            return failure->status;
        }
        for (;;) {
            if (const auto ending = child.reap()) return ending->status;
            signals.wait();
            while (const auto signal = signals.take()) child.forward(*signal);
        }
    }

    // The program's status stands, whatever has become of the lease.
    void end_after_program(std::uint64_t id) {
        const int status = hwtally_end_lease(link_.client(), id);
        if (status == -ENOENT) {
            print_warning(formatted(
                "lease {} was ended while the program ran, by an admin or because its right was lost", id));
        } else if (status == -ECONNRESET) {
            print_warning(formatted(
                "the daemon went away while the program ran; lease {} ends when it stops or restarts", id));
        } else if (status != 0) {
            print_warning(hwtally_last_error()->cause);
        }
    }

    const TuningOptions &options_;
    const Tunable &tunable_;
    const std::vector<NamedChange> changes_;
    const std::uint64_t duration_;
    const std::vector<std::uint32_t> cpus_;
    Output output_;
    DaemonLink link_;
    std::optional<int> exit_status_;
};

}  // namespace

Document lease_document(const hwtally_lease *lease) {
    constexpr std::array terms{"command", "time", "job", "lasting"};
    const auto change_document = [](const hwtally_change *change) -> Document {
        return {{"name", change->name}, {"value", change->value}};
    };
    return {{"id", lease->id},
            {"uid", lease->uid},
            {"cpus", numbers(lease->cpus)},
            {"changes", array_of(std::span(lease->changes, lease->change_count), change_document)},
            {"term", lease->term < terms.size() ? terms.at(lease->term) : "other"},
            {"remaining_s", lease->term == HWTALLY_TERM_TIME ? Document(lease->remaining_s) : Document()},
            {"job", or_null(lease->job)},
            {"began", utc_text(lease->began_unix)},
            {"trouble", or_null(lease->trouble == nullptr ? nullptr : lease->trouble->cause)}};
}

int run_tuning(CommandLine &line, const Arguments &arguments, const Tunable &tunable) {
    TuningOptions options;
    options.add_to(line);
    try {
        line.parse(arguments);
        auto changes = tunable.changes();
        options.check(!changes.empty());
        return Tuning(options, tunable, std::move(changes)).run();
    } catch (const Error &error) {
        if (options.program.empty()) throw;
        print_error(error);
        return 125;
    }
}

}  // namespace hwtally::cli
