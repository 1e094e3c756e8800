// How a group is counted, and what it is planned for.
#pragma once

#include <span>

#include "daemon/events/event.hpp"
#include "groups/evaluation.hpp"

namespace hwtally::daemon {

// Positions among a group's events.
using EventSet = std::vector<std::size_t>;

// Events that are opened as one kernel group.
struct PackedGroup {
    EventSet events;  // the leader first
    std::vector<Encoding> encodings;
    bool is_multiplexed = false;
    std::vector<int> cpus;  // on a hybrid CPU, those of its kind of core
    std::size_t kind = 0;   // and that kind's place among the processor's

    bool runs_on(int cpu) const { return cpus.empty() || std::ranges::binary_search(cpus, cpu); }
};

// A group's name or a list of events; or, with a text, a group file and its label.
struct GroupRequest {
    std::string name;
    std::optional<std::string> text;
};

struct GroupPlan {
    CountedGroup counted;
    std::vector<Event> events;
    // Of the events that have no obstacle and are not shared. On a hybrid CPU an event is in one for each
    // kind of core, and its count is their sum.
    std::vector<PackedGroup> kernel_groups;
    std::optional<Error> obstacle;   // set if nothing of it can be counted
    bool has_slot_metrics = false;   // which lose precision unless they are read every few seconds
    bool loses_to_watchdog = false;  // without it, more would be counted, or for longer
    bool loses_to_others = false;    // the same for the measurements that ran when it was planned
};

// One of the counters of a shared event.
struct SharedPart {
    std::uint32_t group;
    std::uint32_t event;
    const EventPart *part;
    bool is_energy;
};

// Of the events that can be counted: those that see any of the CPUs; all for none.
std::vector<SharedPart> shared_parts(std::span<const GroupPlan> plans, const std::vector<int> &cpus);

// Another session, whose counters are on the cores together with one's own.
struct Competitor {
    std::vector<int> whole_cpus;  // empty if it counts the same process, or a parent
    std::vector<PackedGroup> kernel_groups;
};

struct Purpose {
    bool is_for_whole_cpus = false;
    bool is_for_markers = false;
    std::vector<int> cpus;  // empty for any
    // Only a session adapts to who holds counters at present. A job outlasts them.
    std::optional<std::vector<Competitor>> competitors;
    bool meets_collectors = false;  // which a trial run would find on the counters, though they will yield
};

}  // namespace hwtally::daemon
