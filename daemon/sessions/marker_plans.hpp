// How a session shares the work with its program's markers.
#pragma once

#include <vector>

#include "daemon/planning/planner.hpp"
#include "daemon/sessions/socket_locks.hpp"

namespace hwtally::daemon {

struct MarkerPlans {
    std::vector<GroupPlan> plans;
    std::unique_ptr<SocketLocks> sockets;  // null without shared events

    explicit MarkerPlans(std::vector<GroupPlan> whole_plans) : plans(std::move(whole_plans)) {}

    // A hardware event that was open for both would be multiplexed with itself. So the session counts nothing
    // of a group that has one, and the client takes the group's total from the markers.
    static bool is_left_to_markers(const GroupPlan &plan);
    std::vector<GroupPlan> plans_of_session() const;
};

// The plan with an obstacle to each event for which the condition holds. Kernel groups are kept or dropped
// whole.
GroupPlan without_events(GroupPlan plan, bool (*condition)(const Event &), const Error &obstacle);

}  // namespace hwtally::daemon
