// Decides how a group is counted for a caller: what each event is, whether it may and can be counted, and
// which events share a kernel group.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/event.hpp"
#include "daemon/counters/node.hpp"
#include "daemon/counters/packing.hpp"
#include "daemon/counters/probe.hpp"
#include "daemon/policy/rights.hpp"
#include "groups/evaluation.hpp"

namespace hwtally::daemon {

struct GroupPlan {
    CountedGroup counted;
    std::vector<Event> events;
    std::vector<EventSet> kernel_groups;  // of the events without an obstacle
    std::optional<Error> obstacle;        // set if nothing of it can be counted

    std::vector<Encoding> encodings_of(const EventSet &set) const;
    bool is_multiplexed(const EventSet &set) const { return events[set.front()].is_multiplexed(); }
};

class Planner {
  public:
    Planner(const Node &node, const Policy &policy, Probe &probe)
        : node_(node), policy_(policy), probe_(probe) {}

    // Throws for a name that is unknown or malformed.
    Event examine_event(const std::string &name, const Caller &caller) const;
    // All but the kernel groups.
    GroupPlan examine_group(Group group, const Caller &caller) const;
    void pack(GroupPlan &plan) const;
    std::optional<Error> obstacle_to_whole_cpus(const Caller &caller) const;

  private:
    std::optional<Error> obstacle_in_policy(const Event &event, const Caller &caller) const;
    std::optional<Error> obstacle_in_kernel(Event &event) const;

    const Node &node_;
    const Policy &policy_;
    Probe &probe_;
};

}  // namespace hwtally::daemon
