#include "kernels/calibration/groups.hpp"

#include <algorithm>
#include <map>

namespace hwtally::calibration {
namespace {

// For each CPU and partition, the place of its group there; one past the last if it has none.
std::map<int, std::vector<std::size_t>> group_places(const Cpus &cpus,
                                                     const std::vector<Groups> &partitions) {
    std::map<int, std::vector<std::size_t>> places;
    for (const int cpu : cpus) {
        auto &own = places[cpu];
        for (const Groups &groups : partitions) {
            const Cpus *group = group_of(groups, cpu);
            own.push_back(group == nullptr ? groups.size() : static_cast<std::size_t>(group - groups.data()));
        }
    }
    return places;
}

}  // namespace

const Cpus *group_of(const Groups &groups, int cpu) {
    for (const Cpus &group : groups) {
        if (std::ranges::find(group, cpu) != group.end()) return &group;
    }
    return nullptr;
}

bool in_one_group(const Groups &groups, int first, int second) {
    const Cpus *group = group_of(groups, first);
    return group != nullptr && std::ranges::find(*group, second) != group->end();
}

Cpus first_of_each(const Groups &groups) {
    Cpus firsts;
    for (const Cpus &group : groups) {
        if (!group.empty()) firsts.push_back(group.front());
    }
    return firsts;
}

Groups restricted(const Groups &groups, const Cpus &cpus) {
    Groups kept = groups;
    for (Cpus &group : kept)
        std::erase_if(group, [&](int cpu) { return std::ranges::count(cpus, cpu) == 0; });
    std::erase(kept, Cpus());
    return kept;
}

Groups widened(const Groups &groups, const Groups &finer) {
    Groups result;
    for (const Cpus &group : groups) {
        Cpus &wide = result.emplace_back();
        for (const int cpu : group) {
            const Cpus *companions = group_of(finer, cpu);
            if (companions != nullptr) wide.insert(wide.end(), companions->begin(), companions->end());
        }
        std::ranges::sort(wide);
    }
    return result;
}

Cpus spread_order(const Cpus &cpus, const std::vector<Groups> &partitions) {
    const auto places = group_places(cpus, partitions);
    std::vector<std::vector<int>> taken;
    taken.reserve(partitions.size());
    for (const Groups &groups : partitions) taken.emplace_back(groups.size() + 1);
    const auto crowding = [&](int cpu) {
        std::vector<int> counts;
        for (const std::size_t place : places.at(cpu)) counts.push_back(taken[counts.size()][place]);
        return counts;
    };
    Cpus order;
    for (Cpus left = cpus; !left.empty();) {
        const auto next = std::ranges::min_element(left, {}, crowding);
        for (std::size_t i = 0; i < partitions.size(); ++i) ++taken[i][places.at(*next)[i]];
        order.push_back(*next);
        left.erase(next);
    }
    return order;
}

Cpus compact_order(Cpus cpus, const std::vector<Groups> &partitions) {
    auto places = group_places(cpus, partitions);
    for (auto &[cpu, own] : places) own.push_back(static_cast<std::size_t>(cpu));
    std::ranges::sort(cpus, [&](int left, int right) { return places.at(left) < places.at(right); });
    return cpus;
}

}  // namespace hwtally::calibration
