#include "daemon/sessions/thread_layout.hpp"

#include <utility>

#include "common/text/format.hpp"
#include "daemon/planning/free_counters.hpp"

namespace hwtally::daemon {
namespace {

bool is_task_clock(const Encoding &encoding) {
    return encoding.is_software() && encoding.config[0] == PERF_COUNT_SW_TASK_CLOCK;
}

// Software events join the hardware's where that is one kernel group, so that one read() gives all.
// Otherwise, or if it is alone, task-clock needs no counter: it is the time for which the others were
// enabled.
std::vector<PackedGroup> merged(const GroupPlan &plan, std::uint32_t &cpu_time_event) {
    std::vector<PackedGroup> groups = plan.kernel_groups;
    const auto software = std::ranges::find_if(
        groups, [](const PackedGroup &group) { return group.encodings[0].is_software(); });
    const auto hardware = std::ranges::count_if(groups, &PackedGroup::is_multiplexed);
    if (software == groups.end() || hardware == 0) return groups;
    const bool can_join = hardware == 1 && groups[0].cpus.empty();
    const auto clock = std::ranges::find_if(software->encodings, is_task_clock);
    if (clock != software->encodings.end() && (!can_join || software->events.size() == 1) &&
        !plan.events[groups[0].events[0]].is_on_some_cores) {
        const auto event = software->events.begin() + (clock - software->encodings.begin());
        cpu_time_event = *event;
        software->events.erase(event);
        software->encodings.erase(clock);
    } else if (can_join) {
        std::ranges::copy(std::exchange(software->events, {}), std::back_inserter(groups[0].events));
        std::ranges::copy(software->encodings, std::back_inserter(groups[0].encodings));
    }
    if (software->events.empty()) groups.erase(software);
    return groups;
}

// Only a counter tells when the thread is on a kind of core, so each kind needs one.
void add_counter_for_each_kind(std::vector<PackedGroup> &groups, const Processor &processor) {
    if (!processor.is_hybrid() || std::ranges::none_of(groups, &PackedGroup::is_multiplexed)) return;
    for (std::size_t kind = 0; kind < processor.kinds.size(); ++kind) {
        if (std::ranges::any_of(groups,
                                [&](const PackedGroup &g) { return g.is_multiplexed && g.kind == kind; }))
            continue;
        const Encoding instructions =
            generic_event_of(PERF_COUNT_HW_INSTRUCTIONS, *processor.kinds[kind], processor);
        groups.push_back(
            {.events = {SIDE_NO_EVENT}, .encodings = {instructions}, .is_multiplexed = true, .kind = kind});
    }
}

std::uint16_t flagged(std::size_t event, const GroupPlan &plan) {
    if (event == SIDE_NO_EVENT) return SIDE_NO_EVENT;
    return event | (plan.events[event].is_on_some_cores ? SIDE_ON_SOME_CORES : 0) |
           (plan.events[event].blind_cpus.empty() ? 0 : SIDE_UNSEEN_ELSEWHERE);
}

std::vector<side_counter> counters_of(const PackedGroup &group, const GroupPlan &plan) {
    std::vector<side_counter> counters;
    for (std::size_t i = 0; i < group.events.size(); ++i) {
        if (KernelGroup::first_of_same(group.encodings, i) != i) continue;
        counters.push_back({flagged(group.events[i], plan)});
        for (std::size_t later = i + 1; later < group.events.size(); ++later) {
            if (KernelGroup::first_of_same(group.encodings, later) == i)
                counters.push_back(
                    {static_cast<std::uint16_t>(flagged(group.events[later], plan) | SIDE_REPEATS)});
        }
    }
    return counters;
}

bool is_page_fault(const Encoding &encoding) {
    const std::uint64_t config = encoding.config[0];
    return encoding.is_software() &&
           (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

}  // namespace

// Beside other groups, one of software events is watched only if it has no clock, and so stands still.
void ThreadLayout::watch_if_possible(const std::vector<PackedGroup> &groups) {
    const auto is_software = [](const PackedGroup &group) { return !group.is_multiplexed; };
    if (groups.size() != 1 && std::ranges::count_if(groups, is_software) != 1) return;
    const PackedGroup &group = groups.size() == 1 ? groups[0] : *std::ranges::find_if(groups, is_software);
    const auto &encodings = group.encodings;
    const auto can_watch = [&](const Encoding &event) {
        return event.is_software() ? event.is_clock() || event.is_scheduler_event() || is_page_fault(event)
                                   : group.is_multiplexed && group.cpus.empty();
    };
    std::size_t count = 0;
    for (const PackedGroup &each : groups) count += each.encodings.size();
    if (!encodings.back().is_software() || !std::ranges::all_of(encodings, can_watch) ||
        std::ranges::count_if(encodings, &Encoding::is_clock) > (groups.size() == 1 ? 1 : 0) ||
        count >= SIDE_MOST_COUNTERS)
        return;
    flags |= SIDE_WATCHED;
    for (std::size_t i = 0; i < encodings.size(); ++i) {
        if (encodings[i].is_clock()) cpu_time_event = group.events[i];
        if (!is_page_fault(encodings[i])) continue;
        flags |= SIDE_FAULT_ALARM;
        const bool in_kernel = encodings[i].kernel || (fault_alarm && fault_alarm->kernel);
        fault_alarm = {.config = {PERF_COUNT_SW_PAGE_FAULTS}, .kernel = in_kernel};
    }
}

ThreadLayout::ThreadLayout(const GroupPlan &plan, const Processor &processor, Access access) {
    if (access == Access::revocable && plan.has_slot_metrics) {
        throw Error(Fault::denied,
                    "top-down events can't be lent in a way that lets the daemon take them back",
                    "ask an admin to turn markers.revocable off");
    }
    const bool has_user_reads = access <= Access::user_reads && !plan.has_slot_metrics;
    const auto &cores = processor.pmus.cores();
    if (has_user_reads && processor.is_hybrid() && cores.front().name == "cpu_core")
        flags = SIDE_COMMON_REGISTERS;
    std::vector<PackedGroup> groups = merged(plan, cpu_time_event);
    add_counter_for_each_kind(groups, processor);
    const bool reads_registers = !processor.is_hybrid() || flags == SIDE_COMMON_REGISTERS;
    if (has_user_reads && access == Access::watched && (groups.size() == 1 || reads_registers))
        watch_if_possible(groups);
    for (PackedGroup &group : groups) {
        const bool is_user_readable =
            has_user_reads && group.is_multiplexed && !processor.is_hybrid() &&
            ((flags & SIDE_WATCHED) != 0 || std::ranges::none_of(group.encodings, &Encoding::is_software));
        if (access == Access::revocable) {
            group.events.insert(group.events.begin(), SIDE_NO_EVENT);
            group.encodings.insert(group.encodings.begin(), dummy_event);
        }
        std::vector<side_counter> added = counters_of(group, plan);
        added.front().is_leader = processor.is_hybrid() && group.is_multiplexed
                                      ? SIDE_LEADS_ON_FIRST_KIND + group.kind
                                      : +SIDE_LEADS_ON_ANY_CORE;
        for (std::size_t i = 0; is_user_readable && i < added.size() && !group.encodings[i].is_software();
             ++i) {
            added[i].is_user_readable = 1;
            if (cores.front().fields.contains("rdpmc"))  // Arm wants to be asked
                cores.front().fields.at("rdpmc").store(1, group.encodings[i].config);
        }
        counters.insert(counters.end(), added.begin(), added.end());
        kernel_groups.push_back(std::move(group.encodings));
    }
    if (counters.size() > SIDE_MOST_COUNTERS) {
        throw Error(Fault::exhausted,
                    formatted("markers take at most {} counters in a group", +SIDE_MOST_COUNTERS),
                    "split the group");
    }
}

}  // namespace hwtally::daemon
