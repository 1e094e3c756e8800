#include "client/cli/measure/jobs/perf_event_cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

// The kernel refuses to remove one that still has a process.
void remove_those_of_ended_jobs(const std::string &folder, const std::string &of_scheduler) {
    for (const std::string &name : names_in(folder)) {
        const std::string inner = formatted("{}/{}", folder, name),
                          original = formatted("{}/{}", of_scheduler, name);
        if (access((inner + "/cgroup.procs").c_str(), F_OK) != 0) continue;
        remove_those_of_ended_jobs(inner, original);
        if (access(original.c_str(), F_OK) != 0) rmdir(inner.c_str());
    }
}

void make_readable_folders(const std::string &folder, std::size_t existing_length) {
    for (std::size_t end = existing_length; end != std::string::npos;) {
        end = folder.find('/', end + 1);
        const std::string part = folder.substr(0, end);
        if (mkdir(part.c_str(), 0755) == 0) chmod(part.c_str(), 0755);
    }
}

}  // namespace

void gather_for_counting(const CgroupPath &job) {
    const auto mounts = cgroup_mounts("perf_event");
    const std::string of_job = job.folder();
    if (!job.is_v1 || geteuid() != 0 || mounts.empty() || !of_job.ends_with(job.path) ||
        !v1_folder("perf_event", job.path).empty())
        return;
    const std::string top = mounts.front().folder + std::string(own_perf_event_cgroups), own = top + job.path;
    remove_those_of_ended_jobs(top, of_job.substr(0, of_job.size() - job.path.size()));
    // One that has not yet been moved may fork meanwhile.
    for (int round = 0; round < 10; ++round) {
        std::vector<pid_t> outside;
        const std::set<pid_t> members = processes_in_cgroup(of_job);
        std::ranges::set_difference(members, processes_in_cgroup(own), std::back_inserter(outside));
        if (outside.empty()) return;
        make_readable_folders(own, mounts.front().folder.size());
        const Descriptor list(open((own + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
        for (const pid_t pid : outside) {
            const std::string number = std::to_string(pid);
            // Its number may have gone to another since.
            if (!ProcessCgroups::of(pid).lies_in(job)) continue;
            if (write(list.get(), number.data(), number.size()) < 0 && errno != ESRCH) return;
        }
    }
}

}  // namespace hwtally::cli
