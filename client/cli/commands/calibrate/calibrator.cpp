#include "client/cli/commands/calibrate/calibrator.hpp"

#include <pwd.h>

#include <ctime>
#include <map>

#include "client/cli/commands/tuning/lease_watch.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/mpi_messages.hpp"
#include "kernels/calibration/parts.hpp"
#include "kernels/calibration/shared_messages.hpp"
#include "kernels/calibration/timed_loads.hpp"
#include "kernels/calibration/timed_streams.hpp"

namespace hwtally::cli {
namespace {

using calibration::Part;

std::string name_of_part(Part part) {
    return std::string(calibration::part_names.at(static_cast<std::size_t>(part)));
}

// Ranks on one host are as close as their CPUs, taking all hosts to be like this one.
std::vector<calibration::Groups> hints_for_ranks(const calibration::Transport &transport,
                                                 std::vector<calibration::Groups> of_cpus) {
    of_cpus.emplace_back();  // which leaves the hosts
    std::vector<calibration::Groups> hints;
    for (const calibration::Groups &groups : of_cpus) {
        std::map<std::pair<std::string, const void *>, calibration::Cpus> ranks;
        for (std::size_t rank = 0; rank < transport.rank_cpus.size(); ++rank)
            ranks[{transport.rank_hosts[rank], calibration::group_of(groups, transport.rank_cpus[rank])}]
                .push_back(static_cast<int>(rank));
        hints.emplace_back();
        for (const auto &entry : ranks) hints.back().push_back(entry.second);
    }
    return hints;
}

}  // namespace

std::vector<calibration::PlannedStep> plan_calibration(const CalibrationSubject &subject,
                                                       const CalibrationOptions &options) {
    calibration::Findings expected = subject.nominal;
    if (expected.caches.empty()) expected.caches = {{1, 32 << 10}, {2, 1 << 20}, {3, 32 << 20}};
    std::vector<calibration::PlannedStep> steps;
    for (const Part part : options.parts) {
        for (auto &step : plan_part(part, expected, {subject.hints, options.all_pairs}, options.with_mpi))
            steps.push_back(std::move(step));
    }
    return steps;
}

Calibrator::Calibrator(const CalibrationSubject &subject, const CalibrationOptions &options,
                       const std::optional<CalibrationRecord> &earlier)
    : subject_(subject), options_(options), choice_{subject.hints, options.all_pairs} {
    if (earlier) {
        static_cast<calibration::Findings &>(record_) = *earlier;
        record_.warnings = earlier->warnings;
        forget_part(record_, "");
        record_.notes.push_back(formatted("the other parts are from calibration {}, of {}",
                                          earlier->id.value_or(0), earlier->created));
    } else {
        static_cast<calibration::Findings &>(record_) = subject.nominal;
        record_.caches.clear();
        record_.sharing.clear();
    }
    const passwd *user = getpwuid(geteuid());
    record_.uid = geteuid();
    record_.user = user != nullptr ? user->pw_name : std::to_string(record_.uid);
    record_.host = current_launch().host;
    record_.created = utc_text(std::time(nullptr));
    record_.version = HWTALLY_VERSION;
    record_.fingerprint = node_fingerprint();
}

CalibrationRecord Calibrator::run() {
    std::map<Part, double> planned;
    double total = 1e-3, done = 0;
    for (const auto &step : plan_calibration(subject_, options_)) {
        planned[step.part] += step.seconds;
        total += step.seconds;
    }
    const calibration::Stopwatch whole;
    const Interruption interruption;
    try {
        for (const Part part : options_.parts) {
            const calibration::Stopwatch watch;
            conditions_.on_measured = [&, shown = -1.0]() mutable {
                if (Interruption::flag()) throw Interrupted();
                if (!progress_.is_visible() || watch.seconds() < shown + 0.25) return;
                shown = watch.seconds();
                progress_.show("Calibrating: " + name_of_part(part),
                               (done + std::min(shown, planned[part])) / total);
            };
            run_part(part);
            done += planned[part];
        }
    } catch (const Interrupted &) {
        record_.warnings.emplace_back("it was interrupted, so it is partial and was not stored");
    }
    progress_.clear();
    record_.elapsed_s = whole.seconds();
    record_.trusted = record_.warnings.empty();
    return record_;
}

void Calibrator::run_part(Part part) {
    constexpr double most_lost_share = 0.1;
    const std::string name = options_.is_rank ? "launched MPI" : name_of_part(part);
    forget_part(record_, name);
    const std::size_t curves = record_.curves.size(), notes = record_.notes.size(),
                      warnings = record_.warnings.size();
    conditions_.reset();
    LeaseWatch leases(subject_.nominal.cpus);

    calibration::TimedStreams streams(conditions_, options_.small_pages);
    if (part == Part::caches) measure_caches();
    if (part == Part::sharing) {
        calibration::TimedLoads loads(conditions_, options_.small_pages);
        record_.sharing.clear();
        find_sharing(loads, choice_, record_);
    }
    if (part == Part::memory) find_memory_contention(streams, choice_, record_);
    try {
        if (part == Part::communication) measure_communication();
    } catch (const calibration::NodeTooBusy &) {
        record_.notes.emplace_back(
            "what is missing was given up, as the ends of a message seldom ran at once");
    }
    if (part == Part::ceilings) {
        record_.ceilings.clear();
        find_ceilings(streams, record_);
    }

    if (conditions_.lost_share() > most_lost_share)
        record_.warnings.push_back(
            formatted("the node was too busy to trust this; other work took {:.0f}% of the time",
                      100 * conditions_.lost_share()));
    leases.add_earlier_leases(record_.notes, record_.warnings);
    leases.add_warnings(record_.warnings);

    for (auto &curve : std::span(record_.curves).subspan(curves)) curve.name = under_part(name, curve.name);
    for (auto &note : std::span(record_.notes).subspan(notes)) note = under_part(name, note);
    for (auto &warning : std::span(record_.warnings).subspan(warnings)) warning = under_part(name, warning);
}

void Calibrator::measure_caches() {
    calibration::TimedLoads loads(conditions_, options_.small_pages);
    record_.caches.clear();
    record_.tlbs.clear();
    record_.line_bytes.reset();
    record_.memory_latency_ns.reset();
    find_caches(loads, record_);
    if (record_.sharing.size() > record_.caches.size()) record_.sharing.resize(record_.caches.size());
    for (auto &cache : record_.caches) {
        const auto nominal =
            std::ranges::find(subject_.nominal.caches, cache.level, &calibration::Cache::level);
        if (nominal != subject_.nominal.caches.end()) cache.nominal_bytes = nominal->size_bytes;
    }
}

void Calibrator::measure_communication() {
    if (options_.is_rank) return measure_mpi();
    std::erase_if(record_.communication,
                  [](const auto &transport) { return transport.name != "mpi_across_nodes"; });
    if (record_.cpus.size() < 2) return void(record_.notes.emplace_back("messages need two CPUs"));
    calibration::SharedMessages messages(conditions_);
    find_message_costs(messages, {"shared_memory"}, record_.cpus, choice_, record_);
    if (!options_.with_mpi || record_.cores.size() < 2)
        return void(record_.notes.emplace_back(
            "MPI was left out: it takes a build with MPI, two cores, and no --no-mpi"));
    try {
        measure_mpi();
    } catch (const Error &error) {
        record_.notes.push_back(formatted("MPI was left out: {}; {}", error.what(), error.remedy()));
    }
}

void Calibrator::measure_mpi() {
    calibration::MpiMessages messages(
        conditions_, options_.is_rank ? calibration::Cpus() : calibration::first_of_each(record_.cores));
    const calibration::Transport transport = messages.await_ranks();
    std::erase_if(record_.communication, [&](const auto &other) { return other.name == transport.name; });
    const auto hints = hints_for_ranks(transport, subject_.hints);
    calibration::Cpus ranks;
    while (ranks.size() < transport.rank_cpus.size()) ranks.push_back(static_cast<int>(ranks.size()));
    find_message_costs(messages, transport, ranks, {hints, options_.all_pairs}, record_);
}

}  // namespace hwtally::cli
