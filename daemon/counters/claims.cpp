#include "daemon/counters/claims.hpp"

#include "daemon/jobs/cgroup_paths.hpp"

namespace hwtally::daemon {

Claims::Hold Claims::add(const std::vector<GroupPlan> &plans, pid_t pid, const std::vector<int> &cpus) {
    Claim claim{.pid = pid, .cpus = cpus};
    for (const GroupPlan &plan : plans) {
        claim.wants_cores |= std::ranges::any_of(plan.kernel_groups, &PackedGroup::is_multiplexed);
        for (const Event &event : plan.events) {
            if (event.obstacle || !event.is_shared() || event.is_energy()) continue;
            std::ranges::copy_if(event.parts, std::back_inserter(claim.shared),
                                 [&](const EventPart &part) { return cpus.empty() || part.sees_any(cpus); });
        }
    }
    if (!claim.wants_cores && claim.shared.empty()) return nullptr;
    if (pid != 0) claim.cgroup = cgroup_of(pid);

    const std::lock_guard lock(mutex_);
    const auto entry = claims_.insert(claims_.end(), std::move(claim));
    if (listener_) listener_(claims_);
    return {this, [this, entry](void *) {
                const std::lock_guard ending(mutex_);
                claims_.erase(entry);
                if (listener_) listener_(claims_);
            }};
}

void Claims::set_listener(Listener listener) {
    const std::lock_guard lock(mutex_);
    listener_ = std::move(listener);
}

void Claims::refresh() {
    const std::lock_guard lock(mutex_);
    for (Claim &claim : claims_) {
        // A process that has ended may have left children.
        if (std::string now = claim.pid == 0 ? "" : cgroup_of(claim.pid); !now.empty())
            claim.cgroup = std::move(now);
    }
    if (listener_) listener_(claims_);
}

}  // namespace hwtally::daemon
