#include "groups/job_runs.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace hwtally {
namespace {

struct JobRun {
    std::uint32_t uid;
    double start_s, end_s;
    std::string_view attempt = {}, nodes = {};  // empty while no record has told
    std::uint64_t order = 0;
    std::map<std::string_view, std::size_t> places = {};  // by host

    static double start_of(const RunPart &part) { return static_cast<double>(part.started_unix_ns) / 1e9; }
    static double end_of(const RunPart &part) {
        return start_of(part) + static_cast<double>(part.elapsed_ns) / 1e9;
    }

    // Negative by as much as they overlap.
    double distance_s(const RunPart &part) const {
        return std::max(start_s, start_of(part)) - std::min(end_s, end_of(part));
    }

    // The parts of a run overlap, give or take the nodes' clocks, unless a scheduler vouches for them. A node
    // on which Slurm has launched no step has neither a label nor a list.
    bool admits(const RunPart &part) const {
        constexpr double slack_s = 60;
        const auto differ = [](std::string_view a, std::string_view b) {
            return !a.empty() && !b.empty() && a != b;
        };
        if (part.uid != uid || places.contains(part.host) || differ(attempt, part.attempt) ||
            differ(nodes, part.nodes))
            return false;
        const bool is_vouched_for =
            !attempt.empty() && attempt == part.attempt && !nodes.empty() && nodes == part.nodes;
        return is_vouched_for || distance_s(part) <= slack_s;
    }

    void add(const RunPart &part, std::size_t place) {
        start_s = std::min(start_s, start_of(part));
        end_s = std::max(end_s, end_of(part));
        if (attempt.empty()) attempt = part.attempt;
        if (nodes.empty()) nodes = part.nodes;
        order = std::max(order, part.spool_order != 0 ? part.spool_order : part.started_unix_ns);
        places[part.host] = place;
    }
};

// Of two records of one run on one node, the longer has all that the other has.
std::vector<std::size_t> places_without_copies(std::span<const RunPart> parts) {
    std::vector<std::size_t> places(parts.size());
    std::iota(places.begin(), places.end(), 0);
    const auto identity = [&](std::size_t i) {
        return std::tuple(parts[i].host, parts[i].uid, parts[i].started_unix_ns);
    };
    std::ranges::sort(places, {},
                      [&](std::size_t i) { return std::tuple(identity(i), ~parts[i].elapsed_ns, i); });
    places.erase(std::ranges::unique(places, {}, identity).begin(), places.end());
    return places;
}

}  // namespace

std::vector<std::vector<std::size_t>> runs_among(std::span<const RunPart> parts) {
    std::vector<std::size_t> places = places_without_copies(parts);
    // A node with several records shows where the runs lie, so the others are placed after it.
    std::map<std::string_view, int> records_of_host;
    for (const std::size_t place : places) ++records_of_host[parts[place].host];
    std::ranges::sort(places, {}, [&](std::size_t i) {
        return std::tuple(-records_of_host.at(parts[i].host), parts[i].started_unix_ns, parts[i].host);
    });
    std::vector<JobRun> runs;
    for (const std::size_t place : places) {
        const RunPart &part = parts[place];
        JobRun *nearest = nullptr;
        for (JobRun &run : runs) {
            if (run.admits(part) && (nearest == nullptr || run.distance_s(part) < nearest->distance_s(part)))
                nearest = &run;
        }
        if (nearest == nullptr)
            nearest = &runs.emplace_back(JobRun{part.uid, JobRun::start_of(part), JobRun::end_of(part)});
        nearest->add(part, place);
    }
    std::ranges::stable_sort(runs, std::greater(), &JobRun::order);
    std::vector<std::vector<std::size_t>> ordered;
    for (const JobRun &run : runs) {
        auto &own = ordered.emplace_back();
        for (const auto &[host, place] : run.places) own.push_back(place);
    }
    return ordered;
}

}  // namespace hwtally
