#include "daemon/policy/job_table.hpp"

#include <algorithm>

namespace hwtally::daemon {

std::vector<JobInfo> JobTable::running() const {
    const auto jobs = jobs_.get();
    std::vector<JobInfo> copies;
    for (const auto &job : *jobs) copies.push_back(*job);
    return copies;
}

std::optional<JobInfo> JobTable::job_of(pid_t pid) const {
    const auto jobs = jobs_.get();
    const auto cgroups = jobs->empty() ? ProcessCgroups() : ProcessCgroups::of(pid);
    const JobInfo *found = nullptr;
    for (const auto &job : *jobs) {
        if (cgroups.lies_in(job->cgroup) &&
            (found == nullptr || job->cgroup.path.size() > found->cgroup.path.size()))
            found = job.get();
    }
    return found == nullptr ? std::nullopt : std::optional(*found);
}

std::vector<int> JobTable::cpus_held_by(uid_t uid) const {
    const auto jobs = jobs_.get();
    std::vector<int> held;
    for (const auto &job : *jobs) {
        if (job->uid == uid) held.insert(held.end(), job->held_cpus.begin(), job->held_cpus.end());
    }
    std::ranges::sort(held);
    return held;
}

bool JobTable::covers(const std::vector<int> &held, const std::vector<int> &seen) const {
    const auto is_held = [&](int cpu) { return std::ranges::binary_search(held, cpu); };
    return std::ranges::any_of(seen, is_held) && std::ranges::all_of(seen, [&](int cpu) {
               return is_held(cpu) || std::ranges::binary_search(system_cpus_, cpu);
           });
}

}  // namespace hwtally::daemon
