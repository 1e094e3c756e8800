#include "daemon/markers/thread_layout.hpp"

#include "common/format.hpp"

namespace hwtally::daemon {
namespace {

bool is_task_clock(const Encoding &encoding) {
    return encoding.is_software() && encoding.config[0] == PERF_COUNT_SW_TASK_CLOCK;
}

// Software events join the hardware's where that is one kernel group, so that one read() gives all. A lone
// task-clock needs no counter: it is the time for which the others were enabled.
std::vector<PackedGroup> merged(std::vector<PackedGroup> groups, std::uint32_t &cpu_time_event) {
    const auto software = std::ranges::find_if(
        groups, [](const PackedGroup &group) { return group.encodings[0].is_software(); });
    const auto hardware = std::ranges::count_if(groups, &PackedGroup::is_multiplexed);
    if (software == groups.end() || hardware == 0) return groups;
    if (software->events.size() == 1 && is_task_clock(software->encodings[0])) {
        cpu_time_event = software->events[0];
    } else if (hardware == 1 && groups[0].cpus.empty()) {
        std::ranges::copy(software->events, std::back_inserter(groups[0].events));
        std::ranges::copy(software->encodings, std::back_inserter(groups[0].encodings));
    } else {
        return groups;
    }
    groups.erase(software);
    return groups;
}

// A thread that has moved to another kind of core could name a register that is not there.
bool allows_user_reads(const PackedGroup &group, const GroupPlan &plan, const Node &node) {
    return group.is_multiplexed && node.pmus().cores().size() == 1 && !plan.has_slot_metrics &&
           std::ranges::none_of(group.encodings, &Encoding::is_software);
}

}  // namespace

ThreadLayout::ThreadLayout(const GroupPlan &plan, const Node &node, Access access) {
    if (access == Access::revocable && plan.has_slot_metrics) {
        throw Error(Fault::denied,
                    "top-down events can't be lent in a way that lets the daemon take them back",
                    "ask an admin to turn markers.revocable off");
    }
    for (PackedGroup &group : merged(plan.kernel_groups, cpu_time_event)) {
        const bool is_user_readable = access == Access::user_reads && allows_user_reads(group, plan, node);
        if (access == Access::revocable) {
            group.events.insert(group.events.begin(), SIDE_NO_EVENT);
            group.encodings.insert(group.encodings.begin(), dummy_event);
        }
        for (std::size_t i = 0; i < group.events.size(); ++i) {
            std::size_t event = group.events[i];
            if (event != SIDE_NO_EVENT && !plan.events[event].blind_cpus.empty()) {
                omission = "one kind of core lacks it, and markers can't tell on which kind a region ran";
                event = SIDE_NO_EVENT;
            }
            counters.push_back({static_cast<std::uint16_t>(event), i == 0, is_user_readable});
            if (!is_user_readable) continue;
            const auto &fields = node.pmus().cores().front().fields;  // Arm wants to be asked
            if (const auto field = fields.find("rdpmc"); field != fields.end())
                field->second.store(1, group.encodings[i].config);
        }
        kernel_groups.push_back(std::move(group.encodings));
    }
    if (counters.size() > SIDE_MOST_COUNTERS) {
        throw Error(Fault::exhausted,
                    formatted("markers take at most {} counters in a group", +SIDE_MOST_COUNTERS),
                    "split the group");
    }
}

}  // namespace hwtally::daemon
