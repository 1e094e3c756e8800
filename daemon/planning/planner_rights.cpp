// The part of the planner that decides what a caller may count.
#include <algorithm>
#include <set>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/planning/allow_list.hpp"
#include "daemon/planning/planner.hpp"
#include "daemon/sources/refusals.hpp"

namespace hwtally::daemon {

std::optional<Error> Planner::refusal_to_see(const Caller &caller, const std::vector<int> &cpus,
                                             std::string_view action) const {
    auto refusal = policy_.refusal(caller, Right::count_whole_cpus, action);
    const std::vector<int> held = refusal ? jobs_.cpus_held_by(caller.uid) : std::vector<int>();
    if (held.empty()) return refusal;
    if (jobs_.covers(held, cpus)) return std::nullopt;
    return Error(Fault::denied,
                 formatted("{}, or a job that holds {}; yours holds {}", refusal->what(), cpus_text(cpus),
                           range_list(held)),
                 "keep to those with -c, ask the scheduler for whole sockets, or " + refusal->remedy());
}

std::optional<Error> Planner::refusal_of_shared(const Event &event, const Caller &caller,
                                                const std::vector<int> *cpus) const {
    const char *action = event.is_energy() ? "measuring energy" : "an event outside the cores";
    auto refusal = policy_.refusal(caller, Right::count_whole_cpus, action);
    if (!refusal) return std::nullopt;
    for (const EventPart &part : event.parts) {
        if (cpus != nullptr && !cpus->empty() && !part.sees_any(*cpus)) continue;
        refusal = refusal_to_see(caller, part.cpus, action);
        if (refusal.has_value() == (cpus != nullptr)) break;
    }
    return refusal;
}

std::optional<Error> Planner::refusal_of_siblings(const Caller &caller, const std::vector<int> *cpus) const {
    const std::vector<int> held = jobs_.cpus_held_by(caller.uid);
    std::set<int> seen;
    for (const int cpu : cpus == nullptr ? held : *cpus) {
        const auto siblings = node_.siblings_of(cpu);
        if (cpus != nullptr || jobs_.covers(held, siblings)) seen.insert(siblings.begin(), siblings.end());
    }
    return refusal_to_see(caller, seen.empty() ? node_.online_cpus() : std::vector(seen.begin(), seen.end()),
                          "an event that sees other CPUs");
}

std::optional<Error> Planner::obstacle_in_policy(const Event &event, const Caller &caller,
                                                 const std::vector<int> *cpus) const {
    for (const EventPart &part : event.all_parts()) {
        const AllowListResult checked = check_allow_list(part, processor_);
        if (checked.refusal) return checked.refusal;
        // Its parts differ only in their instance and CPU.
        if (event.is_shared()) return refusal_of_shared(event, caller, cpus);
        if (!checked.sees_other_threads) continue;
        if (auto refusal = refusal_of_siblings(caller, cpus)) return refusal;
    }
    if (event.encoding.is_software() || !event.encoding.kernel) return std::nullopt;
    return policy_.refusal(caller, Right::count_kernel_mode, "a hardware event in kernel mode");
}

void Planner::confine(GroupPlan &plan, const Caller &caller, const std::vector<int> &cpus,
                      const std::vector<int> &cpus_of_job) const {
    if (policy_.allows(caller, Right::count_whole_cpus)) return;
    for (Event &event : plan.events) {
        if (event.obstacle) continue;
        const auto is_elsewhere = [&](const EventPart &part) { return !part.sees_any(cpus_of_job); };
        if (event.is_shared() && cpus.empty() && !std::ranges::all_of(event.parts, is_elsewhere))
            std::erase_if(event.parts, is_elsewhere);
        event.obstacle = obstacle_in_policy(event, caller, &cpus);
    }
    plan.obstacle = obstacle_to_group(plan.counted.group, plan.events);
}

// The system's CPUs don't spoil a counter that sees more, but nobody holds them.
std::optional<Error> Planner::refusal_of_whole_cpus(const Caller &caller, std::vector<int> cpus) const {
    std::ranges::sort(cpus);
    const auto system_cpu = std::ranges::find_first_of(cpus, jobs_.system_cpus());
    return refusal_to_see(caller, system_cpu == cpus.end() ? cpus : std::vector{*system_cpu},
                          "counting whole CPUs");
}

std::optional<Error> Planner::obstacle_to_whole_cpus(const Caller &caller,
                                                     const std::vector<int> &cpus) const {
    if (auto refusal = refusal_of_whole_cpus(caller, cpus.empty() ? jobs_.cpus_held_by(caller.uid) : cpus))
        return refusal;
    const int refused = probe_.try_open(dummy_event, node_.online_cpus().front());
    if (refused == 0) return std::nullopt;
    return explain_refusal(refused, Reach::whole_cpus, node_);
}

}  // namespace hwtally::daemon
