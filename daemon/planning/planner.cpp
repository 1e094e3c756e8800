#include "daemon/planning/planner.hpp"

#include <cerrno>

#include "common/text/format.hpp"
#include "daemon/events/event_names.hpp"
#include "daemon/events/event_syntax.hpp"
#include "daemon/events/likwid_formulas.hpp"
#include "daemon/planning/free_counters.hpp"
#include "daemon/planning/packer.hpp"
#include "daemon/sources/refusals.hpp"
#include "groups/event_list.hpp"
#include "groups/group_file.hpp"

namespace hwtally::daemon {

// A software event falls back on user mode, where that is all the kernel gives the daemon.
std::optional<Error> Planner::obstacle_in_kernel(Event &event) const {
    Encoding &encoding = event.encoding;
    if (event.modes_are_chosen && !(encoding.user && encoding.kernel) &&
        (encoding.is_clock() || (encoding.is_scheduler_event() && !encoding.kernel))) {
        return Error(Fault::unsupported, "the kernel does not count this event by mode",
                     "leave the modifier out");
    }
    int refused = 0;
    for (const EventPart &part : event.all_parts()) {
        const auto &cores = processor_.pmus.cores();
        const auto core = std::ranges::find(cores, part.encoding.type, &Pmu::type);
        if (core != cores.end() && core->lacks_common_event(part.encoding.config[0])) {
            return Error(Fault::unsupported, "the core does not implement this event",
                         formatted("'hwtally events {}/' lists the common events that it has", core->name));
        }
        const auto leader = leader_needed_by(part, processor_);
        // Every kernel has all software events, and rewrites its own code for each one that opens and closes.
        Encoding tried = part.encoding;
        if (tried.is_software()) tried.config = dummy_event.config;
        refused =
            leader ? probe_.try_open(std::array{*leader, tried}) : probe_.try_open(tried, part.home_cpu);
        if (refused != 0 || event.is_shared()) break;
    }
    if (refused == 0) return std::nullopt;
    if (const int basic = probe_.try_open(dummy_event); basic != 0) {
        return explain_refusal(basic, Reach::user_mode, node_);
    }
    if (event.is_shared()) return explain_refusal(refused, Reach::whole_cpus, node_);
    const bool for_privilege = encoding.kernel && (refused == EACCES || refused == EPERM);
    if (for_privilege && encoding.is_software() && !event.modes_are_chosen &&
        !encoding.is_scheduler_event()) {
        encoding.kernel = false;
        return obstacle_in_kernel(event);
    }
    return explain_refusal(refused, encoding.kernel ? Reach::kernel_mode : Reach::user_mode, node_);
}

Event Planner::examine_event(const std::string &name, const Caller &caller) const {
    const std::string counted = split_label(name).event;
    Event event = resolve_event(counted, processor_);
    if (counted != name) event.name = name;
    event.includes_idle = purpose_.is_for_whole_cpus && event.encoding.is_clock() &&
                          event.encoding.config[0] == PERF_COUNT_SW_TASK_CLOCK;
    if (processor_.is_hypothetical) return event;
    if (!event.obstacle) event.obstacle = obstacle_in_policy(event, caller);
    if (!event.obstacle) event.obstacle = obstacle_in_kernel(event);
    return event;
}

// A recipe's author can't know the kernel, so what an old one can't encode must not fail the whole group.
Event Planner::examine_recipe_event(const std::string &name, const Caller &caller) const {
    try {
        return examine_event(name, caller);
    } catch (const FieldTooNarrow &error) {
        return {.name = name,
                .pmu = error.pmu,
                .encoding = {PERF_TYPE_MAX},
                .obstacle = Error(Fault::unsupported,
                                  formatted("this kernel's driver for {} is too old for the CPU", error.pmu),
                                  "use a newer kernel")};
    }
}

void Planner::add_leaders(Group &group, std::vector<Event> &events, const Caller &caller) const {
    for (std::size_t i = 0; i < events.size(); ++i) {
        for (const EventPart &part : events[i].all_parts()) {
            const auto leader = leader_needed_by(part, processor_);
            if (!leader || std::ranges::count(events, *leader, &Event::encoding) != 0) continue;
            const std::string name = formatted("{}/slots/{}", part.pmu,
                                               !leader->kernel ? ""
                                               : leader->user  ? "uk"
                                                               : "k");
            group.append_event(name);
            events.push_back(examine_event(name, caller));
        }
    }
}

std::optional<Error> Planner::obstacle_to_group(const Group &group, const std::vector<Event> &events) const {
    if (group.lack) {
        if (processor_.pmus.cores().empty()) return no_core_pmu(node_);
        if (!group.lack->empty())
            return Error(Fault::unsupported, "this CPU can't give it: " + *group.lack,
                         "choose another group");
        return Error(Fault::unsupported,
                     formatted("hwtally does not know the events for it on this CPU ({})",
                               processor_.is_hypothetical ? processor_.arch() : node_.cpu_id()),
                     "an admin can describe the CPU in the site's folder, as docs/describing-cpus.md shows");
    }
    if (group.needs_smt_off && !processor_.is_hypothetical && node_.smt_is_on()) {
        return Error(Fault::unsupported, "its formulas hold only with SMT off (REQUIRE_NOHT)",
                     "choose another group, or have SMT switched off");
    }
    // In a portable group, software events only help with the clock.
    const auto counts = [&](const Event &event) {
        return !event.obstacle && (event.is_hardware() || !group.is_portable);
    };
    const auto hindered =
        std::ranges::find_if(events, [](const Event &event) { return event.obstacle.has_value(); });
    if (hindered == events.end() || std::ranges::any_of(events, counts)) return std::nullopt;
    return group.is_portable && processor_.pmus.cores().empty() ? no_core_pmu(node_) : hindered->obstacle;
}

GroupPlan Planner::examine_group(Group group, const Caller &caller) const {
    GroupPlan plan;
    if (group.lack) {
        group.events.clear();
        group.metrics.clear();
        group.notes.clear();
    }
    for (const GroupEvent &listed : group.events) {
        try {
            plan.events.push_back(listed.is_from_recipe ? examine_recipe_event(listed.name, caller)
                                                        : examine_event(listed.name, caller));
        } catch (const Error &error) {
            if (group.origin.empty()) throw;
            throw error.at(formatted("{}:{}", group.origin, listed.line));
        }
    }
    add_leaders(group, plan.events, caller);
    fit_likwid_formulas(group, plan.events, processor_);
    set_limits(plan.events, processor_);
    for (const Event &event : plan.events) plan.counted.meanings.push_back(event.meaning());
    for (std::size_t i = 0; i < Group::constant_names.size() && !processor_.is_hypothetical; ++i) {
        if (group.uses_constant(i))
            plan.counted.constants.at(i) = node_.constant(Group::constant_names.at(i));
    }
    plan.obstacle = obstacle_to_group(group, plan.events);
    plan.counted.group = std::move(group);
    return plan;
}

Drawback Planner::drawback_of(const std::string &name, const Caller &caller) const {
    Event event;
    try {
        event = examine_recipe_event(name, caller);
    } catch (const Error &error) {
        if (error.fault() != Fault::not_found || !name.ends_with('/')) throw;
        return Drawback::absent;
    }
    if (event.obstacle)
        return event.obstacle->fault() == Fault::unsupported ? Drawback::unsupported : Drawback::refused;
    if (purpose_.is_for_markers && needs_system_call(event, processor_)) return Drawback::slow;
    for (const EventPart &part : event.all_parts()) {
        const auto slots = leader_needed_by(part, processor_);
        if (slots && purpose_.competitors &&
            !FreeCounters(probe_, processor_, purpose_, part).fit_now({*slots}))
            return Drawback::busy;
    }
    return Drawback::none;
}

bool Planner::holds(Recipe::When condition) const {
    const bool is_real = !processor_.is_hypothetical;
    switch (condition) {
        case Recipe::When::smt:
            return !is_real || node_.smt_is_on();
        case Recipe::When::no_smt:
            return is_real && !node_.smt_is_on();
        case Recipe::When::nps1:
            return !is_real || node_.has_one_numa_domain_per_socket();
        case Recipe::When::multi_socket:
            return !is_real || node_.cpus_by_socket().size() > 1;
        case Recipe::When::threads:
            return !purpose_.is_for_whole_cpus;
        case Recipe::When::always:
            break;
    }
    return true;
}

GroupPlan Planner::examine_file(const std::string &path, std::string_view text, const Caller &caller) const {
    const RecipeConditions conditions{[&](const std::string &name) { return drawback_of(name, caller); },
                                      [this](Recipe::When condition) { return holds(condition); }};
    return examine_group(parse_group_file(path, text, quantities_of(processor_, conditions)), caller);
}

void Planner::pack(GroupPlan &plan) const {
    pack_kernel_groups(plan, probe_, processor_, purpose_);
}

}  // namespace hwtally::daemon
