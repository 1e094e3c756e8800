#include "daemon/sessions/yielding.hpp"

#include <algorithm>
#include <set>

#include "common/os/files.hpp"

namespace hwtally::daemon {
namespace {

// Empty if it is not known.
std::vector<int> cpuset_of_claim(const Claim &claim) {
    if (!claim.cgroups.v1.empty()) {
        const std::string folder = v1_folder("cpuset", claim.cgroups.v1, claim.pid);
        return folder.empty() ? std::vector<int>() : read_range_list(folder + "/cpuset.effective_cpus");
    }
    std::vector<int> cpus;
    std::string folder = claim.cgroups.v2.empty() ? "" : CgroupPath{claim.cgroups.v2}.folder();
    for (; cpus.empty() && !folder.empty(); folder.resize(folder.rfind('/')))
        cpus = read_range_list(folder + "/cpuset.cpus.effective");
    return cpus;
}

bool steps_aside(const GroupPlan &plan, std::size_t event, int cpu, const CounterRoom &room) {
    if (plan.events[event].is_shared()) {
        return std::ranges::any_of(plan.events[event].parts, [&](const EventPart &part) {
            return part.sees(cpu) && room.yields(part);
        });
    }
    return room.yields(cpu) && std::ranges::any_of(plan.kernel_groups, [&](const PackedGroup &packed) {
               return packed.is_multiplexed && std::ranges::count(packed.events, event) != 0;
           });
}

}  // namespace

CounterRoom room_for_collectors(const std::list<Claim> &claims) {
    CounterRoom room;
    for (const Claim &claim : claims) {
        room.claimed.insert(room.claimed.end(), claim.shared.begin(), claim.shared.end());
        if (claim.core_groups.empty()) continue;
        const std::vector<int> cpus = claim.cpus.empty() ? cpuset_of_claim(claim) : claim.cpus;
        room.yields_all_cpus |= cpus.empty();
        room.yielded_cpus.insert(room.yielded_cpus.end(), cpus.begin(), cpus.end());
    }
    std::ranges::sort(room.yielded_cpus);
    return room;
}

void Yielding::set_room(CounterSet &counters, CounterRoom room, bool is_counting) {
    const std::vector<int> &cpus = counters.scope().cpus;
    // Its rights were checked when it was opened, so it holds all that its counters see.
    std::set<int> seen;
    for (const SharedPart &shared : shared_parts(counters.plans(), cpus))
        seen.insert(shared.part->cpus.begin(), shared.part->cpus.end());
    room.held_cpus.assign(seen.begin(), seen.end());
    if (room == room_) return;
    room_ = room;

    const GroupPlan &plan = counters.plans().front();
    const std::size_t events = plan.events.size();
    steps_.resize(cpus.size() * events);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        if (!is_counting) steps_[i] = 0;
        if (steps_aside(plan, i % events, cpus[i / events], room) != (steps_[i] % 2 == 1)) ++steps_[i];
    }
    counters.sources().set_room(cpus, room);
    // The target's has followed at once; the others do at the start of a turn.
    for (const auto &source : std::span(counters.sources().all()).subspan(1)) {
        if (is_counting) source->end_turn(0);
        source->begin_turn(0);
        if (!is_counting) source->end_turn(0);
    }
}

void Yielding::withhold(const Steps &before, const Steps &after, GroupReading &rows) {
    const std::size_t events = rows.total.counts.size();
    for (std::size_t i = 0; i < after.size(); ++i) {
        if (after[i] % 2 == 0 && after[i] == (before.empty() ? 0 : before[i])) continue;
        rows.total.counts[i % events] = rows.cpus[i / events].counts[i % events] =
            Count::missing("its counter was given up for another session");
    }
}

}  // namespace hwtally::daemon
