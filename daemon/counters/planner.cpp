#include "daemon/counters/planner.hpp"

#include <algorithm>
#include <cerrno>
#include <map>

#include "common/format.hpp"
#include "common/text.hpp"
#include "daemon/counters/event_names.hpp"
#include "daemon/counters/likwid_formulas.hpp"
#include "daemon/counters/refusals.hpp"
#include "daemon/cpus/recipes.hpp"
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
        const auto leader = leader_needed_by(part);
        refused = leader ? probe_.try_open(std::array{*leader, part.encoding})
                         : probe_.try_open(part.encoding, part.home_cpu);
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
    Event event = resolve_event(name, processor_);
    if (processor_.is_imagined) return event;
    if (!event.obstacle) event.obstacle = obstacle_in_policy(event, caller);
    if (!event.obstacle) event.obstacle = obstacle_in_kernel(event);
    return event;
}

std::optional<Encoding> Planner::leader_needed_by(const EventPart &part) const {
    const auto &cores = processor_.pmus.cores();
    const auto core = std::ranges::find(cores, part.encoding.type, &Pmu::type);
    if (core == cores.end() || !core->needs_slots_leader(part.encoding.config[0])) return std::nullopt;
    return Encoding{core->type, {Pmu::slots_config}, part.encoding.user, part.encoding.kernel};
}

void Planner::add_leaders(Group &group, std::vector<Event> &events, const Caller &caller) const {
    for (std::size_t i = 0; i < events.size(); ++i) {
        for (const EventPart &part : events[i].all_parts()) {
            const auto leader = leader_needed_by(part);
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
                               processor_.is_imagined ? processor_.arch() : node_.cpu_id()),
                     "an admin can describe the CPU in the site's folder, as docs/cpus.md shows");
    }
    if (group.needs_smt_off && !processor_.is_imagined && node_.smt_is_on()) {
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
            plan.events.push_back(examine_event(listed.name, caller));
        } catch (const Error &error) {
            throw group.origin.empty() ? error : error.at(formatted("{}:{}", group.origin, listed.line));
        }
    }
    add_leaders(group, plan.events, caller);
    fit_likwid_formulas(group, plan.events, processor_);
    for (const Event &event : plan.events) plan.counted.meanings.push_back(event.meaning());
    for (std::size_t i = 0; i < Group::constant_names.size() && !processor_.is_imagined; ++i) {
        if (group.uses_constant(i))
            plan.counted.constants.at(i) = node_.constant(Group::constant_names.at(i));
    }
    plan.obstacle = obstacle_to_group(group, plan.events);
    plan.counted.group = std::move(group);
    return plan;
}

GroupPlan Planner::examine_file(const std::string &path, std::string_view text, const Caller &caller) const {
    const auto hurdle_to = [&](const std::string &name) {
        try {
            const auto obstacle = examine_event(name, caller).obstacle;
            return !obstacle                                 ? Hurdle::none
                   : obstacle->fault() == Fault::unsupported ? Hurdle::unsupported
                                                             : Hurdle::refused;
        } catch (const Error &error) {
            if (error.fault() != Fault::not_found || !name.ends_with('/')) throw;
            return Hurdle::absent;
        }
    };
    return examine_group(parse_group_file(path, text, quantities_of(processor_, hurdle_to)), caller);
}

void Planner::pack_on(const CoreKind &kind, GroupPlan &plan) const {
    EventSet events;
    std::map<std::size_t, EventPart> parts;
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
        const Event &event = plan.events[i];
        if (event.obstacle || !event.is_multiplexed()) continue;
        for (const EventPart &part : event.all_parts()) {
            if (processor_.is_hybrid() && part.pmu != kind.pmu()->name) continue;
            events.push_back(i);
            parts[i] = part;
        }
    }
    if (events.empty()) return;

    // A leader and those that need it come first, and so stay together whatever else does.
    std::vector<EventSet> together;
    for (const std::size_t leader : events) {
        EventSet led;
        std::ranges::copy_if(events, std::back_inserter(led), [&](std::size_t event) {
            return event == leader || leader_needed_by(parts[event]) == parts[leader].encoding;
        });
        if (led.size() > 1) together.push_back(std::move(led));
    }
    plan.has_slot_metrics |= !together.empty();
    for (const Metric &metric : plan.counted.group.metrics) together.push_back(metric.formula.inputs());

    const auto packed = [&](const EventSet &set) {
        PackedGroup group{set, {}, true, parts[set.front()].cpus};
        std::stable_partition(group.events.begin(), group.events.end(), [&](std::size_t event) {
            return parts[event].encoding.config[0] == Pmu::slots_config;
        });
        for (const std::size_t event : group.events) group.encodings.push_back(parts[event].encoding);
        return group;
    };
    const auto fits = [&](const EventSet &set) {
        const PackedGroup group = packed(set);
        return probe_.run_together(group.encodings, group.cpus);
    };
    probe_.note_watchdog(node_.watchdog_is_on());
    for (const EventSet &set : pack_events(events, together, fits)) plan.kernel_groups.push_back(packed(set));
}

void Planner::pack(GroupPlan &plan) const {
    for (const auto &kind : processor_.kinds) pack_on(*kind, plan);
    // Software events stand apart, so that they are never multiplexed along with others.
    std::map<std::uint32_t, PackedGroup> by_type;
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
        const Event &event = plan.events[i];
        if (event.obstacle || event.is_hardware()) continue;
        by_type[event.encoding.type].events.push_back(i);
        by_type[event.encoding.type].encodings.push_back(event.encoding);
    }
    for (auto &[type, group] : by_type) plan.kernel_groups.push_back(std::move(group));
}

}  // namespace hwtally::daemon
