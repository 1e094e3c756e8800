#include "daemon/counters/planner.hpp"

#include <algorithm>
#include <cerrno>
#include <map>

#include "common/format.hpp"
#include "daemon/counters/allow_list.hpp"
#include "daemon/counters/event_names.hpp"
#include "daemon/counters/refusals.hpp"

namespace hwtally::daemon {

std::vector<Encoding> GroupPlan::encodings_of(const EventSet &set) const {
    std::vector<Encoding> encodings;
    for (const std::size_t event : set) encodings.push_back(events[event].encoding);
    return encodings;
}

std::optional<Error> Planner::obstacle_in_policy(const Event &event, const Caller &caller) const {
    const Verdict verdict = check_allow_list(event.encoding, node_);
    if (verdict.refusal) return verdict.refusal;
    if (verdict.sees_other_threads) {
        if (auto refusal =
                policy_.refusal(caller, Right::count_whole_cpus, "an event that sees other CPUs")) {
            return refusal;
        }
    }
    if (event.encoding.is_software() || !event.encoding.kernel) return std::nullopt;
    return policy_.refusal(caller, Right::count_kernel_mode, "a hardware event in kernel mode");
}

// A software event falls back on user mode, where that is all the kernel gives the daemon.
std::optional<Error> Planner::obstacle_in_kernel(Event &event) const {
    Encoding &encoding = event.encoding;
    if (event.modes_are_chosen && !(encoding.user && encoding.kernel) &&
        (encoding.is_clock() || (encoding.is_scheduler_event() && !encoding.kernel))) {
        return Error(Fault::unsupported, "the kernel does not count this event by mode",
                     "leave the modifier out");
    }
    const int refused = probe_.try_open(encoding);
    if (refused == 0) return std::nullopt;
    if (const int basic = probe_.try_open(dummy_event); basic != 0) {
        return explain_refusal(basic, Reach::user_mode, node_);
    }
    const bool for_privilege = encoding.kernel && (refused == EACCES || refused == EPERM);
    if (for_privilege && encoding.is_software() && !event.modes_are_chosen &&
        !encoding.is_scheduler_event()) {
        encoding.kernel = false;
        return obstacle_in_kernel(event);
    }
    return explain_refusal(refused, encoding.kernel ? Reach::kernel_mode : Reach::user_mode, node_);
}

Event Planner::examine_event(const std::string &name, const Caller &caller) const {
    Event event = resolve_event(name, node_);
    if (!event.obstacle) event.obstacle = obstacle_in_policy(event, caller);
    if (!event.obstacle) event.obstacle = obstacle_in_kernel(event);
    return event;
}

GroupPlan Planner::examine_group(Group group, const Caller &caller) const {
    GroupPlan plan;
    for (const GroupEvent &listed : group.events) {
        try {
            plan.events.push_back(examine_event(listed.name, caller));
        } catch (const Error &error) {
            throw group.origin.empty() ? error : error.at(formatted("{}:{}", group.origin, listed.line));
        }
        const Event &event = plan.events.back();
        plan.counted.meanings.push_back({event.unit, event.scale, event.encoding.mode()});
    }
    for (std::size_t i = 0; i < Group::constant_names.size(); ++i) {
        if (group.uses_constant(i))
            plan.counted.constants.at(i) = node_.constant(Group::constant_names.at(i));
    }
    if (group.needs_smt_off && node_.smt_is_on()) {
        plan.obstacle = Error(Fault::unsupported, "its formulas hold only with SMT off (REQUIRE_NOHT)",
                              "choose another group, or have SMT switched off");
    } else if (!plan.events.empty() && std::ranges::all_of(plan.events, [](const Event &event) {
                   return event.obstacle.has_value();
               })) {
        plan.obstacle = plan.events.front().obstacle;
    }
    plan.counted.group = std::move(group);
    return plan;
}

void Planner::pack(GroupPlan &plan) const {
    // Software events stand apart, so that they are never multiplexed along with others.
    EventSet on_counters;
    std::map<std::uint32_t, EventSet> by_type;
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
        const Event &event = plan.events[i];
        if (!event.obstacle)
            (event.is_multiplexed() ? on_counters : by_type[event.encoding.type]).push_back(i);
    }
    std::vector<EventSet> formulas;
    for (const Metric &metric : plan.counted.group.metrics) formulas.push_back(metric.formula.inputs());
    if (!on_counters.empty()) probe_.note_watchdog(node_.watchdog_is_on());
    plan.kernel_groups = pack_events(on_counters, formulas, [&](const EventSet &set) {
        return probe_.run_together(plan.encodings_of(set));
    });
    for (auto &[type, set] : by_type) plan.kernel_groups.push_back(std::move(set));
}

std::optional<Error> Planner::obstacle_to_whole_cpus(const Caller &caller) const {
    if (auto refusal = policy_.refusal(caller, Right::count_whole_cpus, "counting whole CPUs"))
        return refusal;
    const int refused = probe_.try_open(dummy_event, node_.online_cpus().front());
    if (refused == 0) return std::nullopt;
    return explain_refusal(refused, Reach::whole_cpus, node_);
}

}  // namespace hwtally::daemon
