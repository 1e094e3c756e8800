#include "daemon/sessions/marker_plans.hpp"

namespace hwtally::daemon {

bool MarkerPlans::is_left_to_markers(const GroupPlan &plan) {
    return std::ranges::any_of(plan.kernel_groups, &PackedGroup::is_multiplexed);
}

std::vector<GroupPlan> MarkerPlans::plans_of_session() const {
    const Error left(Fault::unsupported, "the markers count this group", "read its total from their memory");
    std::vector<GroupPlan> own = plans;
    for (GroupPlan &plan : own) {
        if (is_left_to_markers(plan))
            plan = without_events(
                plan, [](const Event &) { return true; }, left);
    }
    return own;
}

GroupPlan without_events(GroupPlan plan, bool (*condition)(const Event &), const Error &obstacle) {
    for (Event &event : plan.events) {
        if (!event.obstacle && condition(event)) event.obstacle = obstacle;
    }
    std::erase_if(plan.kernel_groups, [&](const PackedGroup &packed) {
        return plan.events[packed.events.front()].obstacle.has_value();
    });
    plan.has_slot_metrics = plan.has_slot_metrics && MarkerPlans::is_left_to_markers(plan);
    return plan;
}

}  // namespace hwtally::daemon
