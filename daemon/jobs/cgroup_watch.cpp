#include "daemon/jobs/cgroup_watch.hpp"

#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace hwtally::daemon {

CgroupWatch::CgroupWatch() : inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void CgroupWatch::add(std::uint64_t job, const Cgroup &cgroup) {
    const auto watch = [&](const std::string &folder) {
        return inotify_add_watch(inotify_.get(), folder.c_str(), IN_MODIFY | IN_DELETE);
    };
    const std::string &folder = cgroup.folder_name();
    jobs_[job] = {watch(folder), watch(folder + "/.."), watch(folder + "/cgroup.events"),
                  folder.substr(folder.rfind('/') + 1)};
}

void CgroupWatch::remove(std::uint64_t job) {
    const auto removed = jobs_.extract(job);
    if (!removed) return;
    for (const int watch : {removed.mapped().own, removed.mapped().parent, removed.mapped().events}) {
        const auto needs_it = [&](const auto &entry) {
            return entry.second.own == watch || entry.second.parent == watch || entry.second.events == watch;
        };
        if (std::ranges::none_of(jobs_, needs_it)) inotify_rm_watch(inotify_.get(), watch);
    }
}

std::set<std::uint64_t> CgroupWatch::take_changed_jobs() {
    std::set<std::uint64_t> changed;
    std::array<char, 16384> buffer{};
    const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
    inotify_event event{};
    for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(sizeof event + event.len)) {
        std::memcpy(&event, &buffer.at(at), sizeof event);
        const std::string_view name = event.len == 0 ? "" : &buffer.at(at + sizeof event);
        for (const auto &[job, watched] : jobs_) {
            // On v1, the removal of a step is the only sign that a job may be about to end.
            const bool is_of_own =
                event.wd == watched.own && (name == "cpuset.cpus" || (event.mask & IN_DELETE) != 0);
            const bool is_of_parent =
                event.wd == watched.parent &&
                (name == watched.name || name == "cpuset.cpus" || name == "cgroup.subtree_control");
            if (is_of_own || is_of_parent || event.wd == watched.events || (event.mask & IN_Q_OVERFLOW) != 0)
                changed.insert(job);
        }
    }
    return changed;
}

}  // namespace hwtally::daemon
