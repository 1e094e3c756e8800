#include "daemon/counters/packing.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace hwtally::daemon {
namespace {

EventSet united(const EventSet &left, const EventSet &right) {
    EventSet both;
    std::ranges::set_union(left, right, std::back_inserter(both));
    return both;
}

bool overlap(const EventSet &left, const EventSet &right) {
    return std::ranges::find_first_of(left, right) != left.end();
}

}  // namespace

std::vector<EventSet> pack_events(const EventSet &events, const std::vector<EventSet> &formulas,
                                  const std::function<bool(const EventSet &)> &fits) {
    if (events.empty()) return {};
    std::map<EventSet, bool> answers;  // a trial can take milliseconds
    const auto fit = [&](const EventSet &set) {
        const auto [answer, is_new] = answers.try_emplace(set, true);
        if (is_new && set.size() > 1) answer->second = fits(set);
        return answer->second;
    };
    if (fit(events)) return {events};

    // Formula by formula, join the clusters that hold its events.
    std::vector<EventSet> clusters;
    for (const std::size_t event : events) clusters.push_back({event});
    for (const EventSet &formula : formulas) {
        EventSet joint;
        for (const EventSet &cluster : clusters) {
            if (overlap(cluster, formula)) joint = united(joint, cluster);
        }
        if (joint.empty() || !fit(joint)) continue;
        std::erase_if(clusters, [&](const EventSet &cluster) { return overlap(cluster, joint); });
        clusters.push_back(joint);
    }

    // First fit, the largest cluster first.
    std::ranges::stable_sort(clusters, std::greater(), &EventSet::size);
    std::vector<EventSet> sets;
    for (const EventSet &cluster : clusters) {
        const auto home =
            std::ranges::find_if(sets, [&](const EventSet &set) { return fit(united(set, cluster)); });
        if (home == sets.end()) {
            sets.push_back(cluster);
        } else {
            *home = united(*home, cluster);
        }
    }
    return sets;
}

}  // namespace hwtally::daemon
