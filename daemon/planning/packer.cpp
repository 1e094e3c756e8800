#include "daemon/planning/packer.hpp"

#include <algorithm>
#include <ranges>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/planning/free_counters.hpp"
#include "daemon/planning/packing.hpp"

namespace hwtally::daemon {
namespace {

// The events of one kind of core.
class KindPacker {
  public:
    KindPacker(const GroupPlan &plan, std::size_t kind, const Processor &processor) : kind_(kind) {
        const Group &group = plan.counted.group;
        for (std::size_t i = 0; i < plan.events.size(); ++i) {
            if (plan.events[i].obstacle || !plan.events[i].is_multiplexed()) continue;
            for (const EventPart &part : plan.events[i].all_parts()) {
                if (!processor.is_hybrid() || part.pmu == processor.kinds[kind]->pmu()->name)
                    parts_[i] = part;
            }
        }
        add_subject(group, processor);
        // From the last, so that CPI goes before Clock.
        for (const Metric &metric : std::views::reverse(group.metrics)) {
            EventSet side;
            std::ranges::copy_if(metric.formula.inputs(), std::back_inserter(side), [&](std::size_t input) {
                return parts_.contains(input) && group.events[input].is_side;
            });
            if (!side.empty()) demand_.side_figures.push_back(std::move(side));
        }
        for (const Metric &metric : group.metrics) demand_.formulas.push_back(metric.formula.inputs());
    }

    bool is_empty() const { return parts_.empty(); }
    const EventPart &any_part() const { return parts_.begin()->second; }

    void check_braces(const FreeCounters &counters, const Group &group) const {
        for (const auto &[braces, place] : units_in_braces_) {
            const EventSet &unit = demand_.units[place];
            if (unit.size() == 1 || counters.fit(kernel_group(unit).encodings)) continue;
            throw Error(
                Fault::invalid,
                formatted("the {} hardware events in the braces with {} don't fit on the counters at once",
                          unit.size(), in_quotes(group.events[unit.front()].name)),
                "put fewer in them, or write {...}:W to let them be split");
        }
    }

    template <typename Fits>
    Packing pack(const FreeCounters &counters, Fits fits) const {
        return pack_events(demand_, [&](const EventSet &set) {
            return std::invoke(fits, counters, kernel_group(set).encodings);
        });
    }

    PackedGroup kernel_group(const EventSet &set) const {
        PackedGroup group{set, {}, true, any_part().cpus, kind_};
        std::stable_partition(group.events.begin(), group.events.end(), [&](std::size_t event) {
            return parts_.at(event).encoding.config[0] == Pmu::slots_config;
        });
        for (const std::size_t event : group.events) group.encodings.push_back(parts_.at(event).encoding);
        return group;
    }

  private:
    void add_subject(const Group &group, const Processor &processor) {
        std::map<Encoding, EventSet> led;
        for (const auto &[event, part] : parts_) {
            if (const auto leader = leader_needed_by(part, processor)) led[*leader].push_back(event);
        }
        for (const auto &[event, part] : parts_) {
            if (group.events[event].is_side || leader_needed_by(part, processor)) continue;
            const std::size_t braces = group.events[event].braces, next = demand_.units.size();
            const std::size_t place =
                braces == 0 ? next : units_in_braces_.try_emplace(braces, next).first->second;
            EventSet &unit = place == next ? demand_.units.emplace_back() : demand_.units[place];
            std::ranges::copy(std::exchange(led[part.encoding], {}), std::back_inserter(unit));
            unit.push_back(event);
            std::ranges::sort(unit);
        }
    }

    std::size_t kind_;
    std::map<std::size_t, EventPart> parts_;
    Demand demand_;
    std::map<std::size_t, std::size_t> units_in_braces_;
};

Error no_room_for_side_figure(const std::string &holders, const std::string &remedy) {
    return {Fault::exhausted, "no counter is left for it beside the group's main events" + holders, remedy};
}

void leave_out(GroupPlan &plan, const EventSet &events, const Error &obstacle) {
    for (const std::size_t event : events) {
        if (!plan.events[event].obstacle) plan.events[event].obstacle = obstacle;
    }
}

void pack_kind(GroupPlan &plan, const KindPacker &packer, const FreeCounters &counters,
               const Processor &processor, const Purpose &purpose) {
    packer.check_braces(counters, plan.counted.group);
    Packing packing = packer.pack(counters, &FreeCounters::fit);
    if (counters.has_watchdog() && !packing.is_whole()) {
        const Packing ideal = packer.pack(counters, &FreeCounters::fit_without_watchdog);
        plan.loses_to_watchdog |= ideal.is_better_than(packing);
        EventSet displaced;
        if (ideal.lost_figures < packing.lost_figures)
            std::ranges::set_difference(packing.left_out, ideal.left_out, std::back_inserter(displaced));
        leave_out(plan, displaced, no_room_for_side_figure(" and the NMI watchdog", watchdog_remedy));
    }
    leave_out(plan, packing.left_out, no_room_for_side_figure("", "count the group CLOCK in another run"));

    const auto runs = [&](const EventSet &set) {
        return counters.fit_now(packer.kernel_group(set).encodings);
    };
    if (purpose.competitors && !std::ranges::all_of(packing.sets, runs)) {
        // Smaller groups may get onto the counters now, and all run at once when the others have gone.
        packing = packer.pack(counters, &FreeCounters::fit_now);
        plan.loses_to_others = true;
        leave_out(plan, packing.left_out,
                  no_room_for_side_figure(
                      ", as some are held by " + holders_of_counters(*purpose.competitors, processor.node),
                      "measure when the others have ended"));
    }
    for (const EventSet &set : packing.sets) plan.kernel_groups.push_back(packer.kernel_group(set));
}

// What is left out on one kind of core is of no use on the others.
void drop_hindered_events(GroupPlan &plan) {
    for (PackedGroup &group : plan.kernel_groups) {
        for (std::size_t i = group.events.size(); i-- > 0;) {
            if (!plan.events[group.events[i]].obstacle) continue;
            group.events.erase(group.events.begin() + static_cast<std::ptrdiff_t>(i));
            group.encodings.erase(group.encodings.begin() + static_cast<std::ptrdiff_t>(i));
        }
    }
    std::erase_if(plan.kernel_groups, [](const PackedGroup &group) { return group.events.empty(); });
}

// Software events stand apart, so that they are never multiplexed along with others.
void pack_software(GroupPlan &plan) {
    std::map<std::uint32_t, PackedGroup> by_type;
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
        const Event &event = plan.events[i];
        if (event.obstacle || event.is_hardware()) continue;
        by_type[event.encoding.type].events.push_back(i);
        by_type[event.encoding.type].encodings.push_back(event.encoding);
    }
    for (auto &[type, group] : by_type) plan.kernel_groups.push_back(std::move(group));
}

}  // namespace

std::optional<Encoding> leader_needed_by(const EventPart &part, const Processor &processor) {
    const auto &cores = processor.pmus.cores();
    const auto core = std::ranges::find(cores, part.encoding.type, &Pmu::type);
    if (core == cores.end() || !core->needs_slots_leader(part.encoding.config[0])) return std::nullopt;
    return Encoding{core->type, {Pmu::slots_config}, part.encoding.user, part.encoding.kernel};
}

bool needs_system_call(const Event &event, const Processor &processor) {
    return event.pmu == "msr" || std::ranges::any_of(event.all_parts(), [&](const EventPart &part) {
               return leader_needed_by(part, processor).has_value();
           });
}

void pack_kernel_groups(GroupPlan &plan, Probe &probe, const Processor &processor, const Purpose &purpose) {
    for (std::size_t i = 0; i < plan.events.size() && purpose.is_for_markers; ++i) {
        if (!plan.counted.group.events[i].is_side || !needs_system_call(plan.events[i], processor)) continue;
        leave_out(plan, {i},
                  Error(Fault::unsupported, "it would cost a system call in every marker", "leave -m out"));
    }
    for (std::size_t kind = 0; kind < processor.kinds.size(); ++kind) {
        const KindPacker packer(plan, kind, processor);
        if (packer.is_empty()) continue;
        pack_kind(plan, packer, FreeCounters(probe, processor, purpose, packer.any_part()), processor,
                  purpose);
    }
    if (plan.loses_to_watchdog) {
        plan.counted.group.notes.push_back(formatted("the NMI watchdog holds a counter that {} could use; {}",
                                                     plan.counted.group.name, watchdog_remedy));
    }
    drop_hindered_events(plan);
    pack_software(plan);
    plan.has_slot_metrics = std::ranges::any_of(plan.events, [&](const Event &event) {
        return !event.obstacle && event.is_multiplexed() && needs_system_call(event, processor);
    });
}

}  // namespace hwtally::daemon
