// A health check: measures a few of the reference's figures again, in the same way.
#include "client/cli/commands/calibrate/actions.hpp"
#include "client/cli/commands/calibrate/idle_watch.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/tuning/lease_watch.hpp"
#include "client/cli/measure/daemon/stored_calibration.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/terminal/progress.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/parts.hpp"
#include "kernels/calibration/timed_loads.hpp"
#include "kernels/calibration/timed_streams.hpp"

namespace hwtally::cli {
namespace {

using calibration::Cpus;

class HealthCheck {
  public:
    HealthCheck(const CalibrationRecord &reference, double tolerance)
        : reference_(reference), tolerance_(tolerance) {}

    void run() {
        const Cpus runnable = affinity_of(0);
        if (!std::ranges::includes(runnable, distinct(reference_.cpus))) {
            throw Error(Fault::denied,
                        formatted("the reference covers {}, but this process may use only {}",
                                  cpus_text(reference_.cpus), range_list(runnable)),
                        "run the check where it has the whole node");
        }
        check_latencies();
        for (const calibration::Ceiling &ceiling : reference_.ceilings) {
            if (ceiling.scope == "domain") {
                check_domains(ceiling);
                continue;
            }
            // A run lasts as long as its slowest thread, so the node's figures expose a single slow core.
            compare("DP flops", "MFLOP/s", ceiling.cpus, ceiling.dp_mflop_per_s, [&] {
                return streams_.stream("peakflops", ceiling.cpus, calibration::peak_flops_bytes).mflop_per_s;
            });
            for (const auto &level : ceiling.bandwidths) {
                // What is left of a shared cache depends on the neighbours.
                if (level.level == "L1" || level.level == "memory") check_bandwidth(level, ceiling.cpus);
            }
        }
        progress_.clear();
    }

    Document figures = Document::array();
    bool has_degraded = false, was_busy = false;
    std::optional<double> least_performance;

  private:
    void check_latencies() {
        calibration::TimedLoads loads(conditions_, false);
        const int cpu = reference_.cpus.front();
        const auto check = [&](const std::string &level, std::uint64_t bytes, double ns) {
            const calibration::Walk walk{.bytes = std::clamp<std::uint64_t>(bytes, 4096, loads.room_bytes()) /
                                                  4096 * 4096};
            compare(level + " latency", "ns", {cpu}, ns, [&] { return loads.latency(cpu, walk); });
        };
        for (const auto &cache : reference_.caches) {
            if (cache.level <= 2)
                check(formatted("L{}", cache.level), cache.best().bytes / 4, cache.latency_ns);
        }
        if (reference_.memory_latency_ns && !reference_.caches.empty())
            check("memory",
                  std::max<std::uint64_t>({4 * reference_.caches.back().least_bytes(),
                                           2 * reference_.caches.back().most_bytes(), 48 << 20}),
                  *reference_.memory_latency_ns);
    }

    void check_bandwidth(const calibration::Bandwidth &level, const Cpus &cpus) {
        compare(level.level + " bandwidth", "MB/s", cpus, level.mbyte_per_s, [&] {
            const double usual = streams_.stream(level.kernel, cpus, level.thread_bytes).mbyte_per_s;
            // The ceiling of memory is that of the better page size.
            if (level.level != "memory" || usual >= level.mbyte_per_s) return usual;
            return std::max(
                usual, streams_.stream_on_small_pages(level.kernel, cpus, level.thread_bytes).mbyte_per_s);
        });
    }

    // Each has memory modules of its own.
    void check_domains(const calibration::Ceiling &ceiling) {
        const auto domains =
            calibration::restricted(reference_.domains, calibration::first_of_each(reference_.cores));
        for (const Cpus &cpus : domains) {
            if (domains.size() > 1 && cpus.size() == ceiling.cpus.size() && !ceiling.bandwidths.empty())
                check_bandwidth(ceiling.bandwidths.back(), cpus);
        }
    }

    // Interference only ever makes a figure worse, so a bad one gets more tries, and the best counts.
    void compare(const std::string &name, const std::string &unit, const Cpus &cpus, double expected,
                 const std::function<double()> &measure) {
        constexpr int most_tries = 5;
        constexpr double most_lost_share = 0.1;
        progress_.show("Checking: " + name);
        conditions_.reset();
        double best = 0, performance = 0;
        for (int tries = 0; tries < most_tries && performance < 1 - tolerance_; ++tries) {
            const double value = measure(), share = unit == "ns" ? expected / value : value / expected;
            if (tries == 0 || share > performance) std::tie(best, performance) = std::pair(value, share);
        }
        least_performance = std::min(least_performance.value_or(performance), performance);
        const bool is_low = performance < 1 - tolerance_;
        const bool is_busy = conditions_.lost_share() > most_lost_share;
        if (is_low) (is_busy ? was_busy : has_degraded) = true;
        const std::string state = !is_low ? "ok" : is_busy ? "busy" : "low";
        figures.push_back({{"name", name},
                           {"unit", unit},
                           {"cpus", cpus},
                           {"reference", expected},
                           {"measured", best},
                           {"performance", performance},
                           {"state", state}});
    }

    const CalibrationRecord &reference_;
    double tolerance_;
    calibration::Conditions conditions_;
    calibration::TimedStreams streams_{conditions_, false};
    Progress progress_;
};

// For `status`, `doctor` and `export`. Only an admin's check counts.
void tell_daemon_of_check(bool has_passed, double performance) {
    try {
        if (!DaemonLink::has_system_daemon()) return;
        DaemonLink link;
        link.check(hwtally_store_check(link.client(), has_passed ? 1 : 0, performance));
    } catch (const Error &error) {
        if (error.fault() != Fault::denied)
            print_warning(formatted("the daemon has not kept the verdict: {}", error.what()));
    }
}

}  // namespace

int check_calibration(const Arguments &arguments) {
    CommandLine line(
        "calibrate check",
        "Compares the node with its reference. The exit status is 0 if it is healthy, and else 1.",
        "  hwtally calibrate check\n  hwtally calibrate check --reference /shared/genoa.json --tolerance 10");
    std::optional<std::string> file, percent;
    OutputOptions destination;
    line.option("--reference", "FILE", file,
                "An exported calibration of this class of nodes; no daemon is needed then");
    line.option("--tolerance", "PERCENT", percent, "How far a figure may fall short (20)");
    bool if_idle = false;
    line.flag("--if-idle", if_idle, "Give way to any job, with the exit status 0");
    destination.add_to(line);
    line.parse(arguments);
    const double tolerance = parse_real(split(percent.value_or("20"), '%').front()).value_or(0) / 100;
    refuse_if(!(tolerance > 0 && tolerance < 1), "--tolerance is not a percentage between 0 and 100",
              "give one like 15");
    Output output(destination, STDOUT_FILENO);
    const CalibrationRecord reference = trusted(find_calibration(file, HWTALLY_CALIBRATION_REFERENCE));
    if (reference.ceilings.empty())
        throw Error(Fault::invalid, "the reference has no ceilings to compare with",
                    "make one with a whole 'hwtally calibrate'");

    HealthCheck check(reference, tolerance);
    std::vector<std::string> notes = reference.changes, passing_leases;
    if (!reference.stale) {
        LeaseWatch leases(reference.cpus);
        std::optional<IdleWatch> watch;
        if (if_idle) watch.emplace();
        check.run();
        if (watch) watch->finish();
        leases.add_earlier_leases(notes, passing_leases);
        leases.add_warnings(passing_leases);
        notes.insert(notes.end(), passing_leases.begin(), passing_leases.end());
    }
    // What a passing lease has slowed is no fault of the node.
    const std::string verdict = reference.stale                                ? "other hardware"
                                : check.has_degraded && passing_leases.empty() ? "degraded"
                                : check.has_degraded || check.was_busy         ? "too busy to tell"
                                                                               : "healthy";
    if (verdict != "too busy to tell")
        tell_daemon_of_check(verdict == "healthy", check.least_performance.value_or(0));
    write_document(output, new_document("health_check", {{"healthy", verdict == "healthy"},
                                                         {"verdict", verdict},
                                                         {"reference_id", file ? std::nullopt : reference.id},
                                                         {"reference_file", file},
                                                         {"reference_host", reference.host},
                                                         {"reference_created", reference.created},
                                                         {"tolerance", tolerance},
                                                         {"notes", notes},
                                                         {"figures", check.figures}}));
    return verdict == "healthy" ? 0 : 1;
}

}  // namespace hwtally::cli
