#include "kernels/calibration/plan.hpp"

#include <set>

#include "common/text/format.hpp"
#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/parts.hpp"
#include "kernels/calibration/timed_streams.hpp"

namespace hwtally::calibration {
namespace {

// As measured on a guest of a Zen 3 server, where fresh memory is slow to get.
constexpr double seconds_per_fresh_byte = 0.3e-9, seconds_per_walked_byte = 0.6e-9;

class Planner {
  public:
    Planner(Part part, const Findings &expected, const PairChoice &choice)
        : part_(part), expected_(expected), choice_(choice), cores_(first_of_each(expected.cores)) {}

    void caches() {
        add("latency over size", 640, 1.9 + 16 * last_cache_bytes() * seconds_per_walked_byte);
        add("set conflicts and eviction sets", 10, 1.2);
        add("binomial model", 160, 0.5 + 25 * last_cache_bytes() * seconds_per_walked_byte);
        add("line size and TLB reach", 440, 0.9);
    }

    void sharing() {
        Cpus cpus = expected_.cpus;
        for (std::size_t i = 0; i < expected_.caches.size(); ++i) {
            const double each = 0.002 + static_cast<double>(expected_.caches[i].size_bytes) *
                                            (seconds_per_fresh_byte + 2 * seconds_per_walked_byte);
            add_each(formatted("pairs at L{}", i + 1), pair_measurements(cpus), each);
            if (i < expected_.sharing.size()) cpus = first_of_each(expected_.sharing[i].groups);
        }
    }

    void memory() {
        add_each("one core, and pairs", 2 + pair_measurements(cores_),
                 stream_seconds(memory_thread_bytes(expected_, {cores_.front()})));
        // The node, a domain, and a group that collides, such as those that share a cache.
        std::set<std::size_t> sizes{cores_.size(), restricted(expected_.domains, cores_).front().size()};
        if (!expected_.sharing.empty())
            sizes.insert(restricted(expected_.sharing.back().groups, cores_).front().size());
        for (const std::size_t size : sizes) {
            add_each(formatted("bandwidth on up to {} cores", size), 2 * (rising_counts(size).size() - 1),
                     stream_seconds(memory_thread_bytes(expected_, {cores_.front()})));
        }
    }

    void communication(bool with_mpi) {
        add_messages("shared memory", expected_.cpus, 0.004);
        if (!with_mpi || cores_.size() < 2) return;
        add("starting MPI ranks", cores_.size(), 1.0 + 0.05 * static_cast<double>(cores_.size()));
        add_messages("MPI", cores_, 0.004);
    }

    void ceilings() {
        std::size_t former = 0;
        for (const Ceiling &scope : ceiling_scopes(expected_)) {
            if (std::exchange(former, scope.cpus.size()) == scope.cpus.size()) continue;
            std::size_t count = 4;
            double seconds = 4 * stream_seconds(peak_flops_bytes);
            for (const CeilingTrial &trial : ceiling_trials(expected_, scope.cpus)) {
                count += trial.kernels.size() + trial.refinements;
                seconds += static_cast<double>(trial.kernels.size() + trial.refinements) *
                           stream_seconds(trial.thread_bytes);
            }
            add("flops and bandwidths of a " + scope.scope, count, seconds);
        }
    }

    std::vector<PlannedStep> steps;

  private:
    void add(const std::string &what, std::size_t count, double seconds) {
        if (count > 0) steps.push_back({part_, what, count, seconds});
    }
    void add_each(const std::string &what, std::size_t count, double each) {
        add(what, count, static_cast<double>(count) * each);
    }

    double last_cache_bytes() const { return static_cast<double>(expected_.caches.back().size_bytes); }
    static double stream_seconds(std::uint64_t thread_bytes) {
        return 1.5 * TimedStreams::sampling_seconds +
               static_cast<double>(thread_bytes) * 2 * seconds_per_fresh_byte;
    }

    // Some are measured again, and with few pairs all are.
    std::size_t pair_measurements(const Cpus &cpus) const {
        const std::size_t pairs = planned_pairs(cpus, choice_).size();
        return pairs + pairs / 10 + 2 * std::min<std::size_t>(pairs, 4);
    }

    void add_messages(const std::string &through, const Cpus &ends, double each) {
        if (ends.size() < 2) return;
        // A layer for each size of group that the system reports.
        std::set<std::size_t> sizes{ends.size()};
        for (const Groups &hint : choice_.hints) {
            for (const Cpus &group : restricted(hint, ends)) sizes.insert(group.size());
        }
        sizes.erase(1);
        std::size_t count = 0;
        for (const std::size_t size : sizes)
            count += 2 * (message_sizes().size() + rising_counts(size / 2).size());
        add_each("pairs through " + through, pair_measurements(ends), each);
        add_each("sizes and concurrency through " + through, count, 2 * each);
    }

    Part part_;
    const Findings &expected_;
    const PairChoice &choice_;
    Cpus cores_;
};

}  // namespace

std::vector<PlannedStep> plan_part(Part part, const Findings &expected, const PairChoice &choice,
                                   bool with_mpi) {
    Planner planner(part, expected, choice);
    if (part == Part::caches) planner.caches();
    if (part == Part::sharing) planner.sharing();
    if (part == Part::memory) planner.memory();
    if (part == Part::communication) planner.communication(with_mpi);
    if (part == Part::ceilings) planner.ceilings();
    return planner.steps;
}

}  // namespace hwtally::calibration
