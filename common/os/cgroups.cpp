#include "common/os/cgroups.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/os/mountinfo.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

bool lists_controller(std::string_view list, std::string_view controller) {
    return std::ranges::count(split(list, ','), controller) != 0;
}

std::string cgroup_list_of(pid_t pid) {
    return read_file(formatted("/proc/{}/cgroup", pid)).value_or("");
}

std::string path_under(std::string_view list, std::string_view controller) {
    for (const auto line : split(list, '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() >= 3 && lists_controller(fields[1], controller))
            return std::string(line.substr(fields[0].size() + fields[1].size() + 2));
    }
    return "";
}

// The path itself, unless it lies in a step of Slurm's.
std::string above_slurm_step(const std::string &path) {
    for (const std::string_view name : split(path, '/')) {
        if (!name.starts_with("step_")) continue;
        const std::string_view step = name.substr(5);
        if (parse_unsigned(step.substr(0, 1)) || step == "batch" || step == "extern" || step == "interactive")
            return path.substr(0, static_cast<std::size_t>(name.data() - path.data()) - 1);
    }
    return path;
}

// Such as /slurm/uid_1000/job_7, or empty. slurmstepd is in it only under some of the controllers.
std::string slurm_job_on_v1(std::string_view list) {
    for (const char *controller : {"cpuacct", "freezer", "cpuset", "memory"}) {
        const std::string path = path_under(list, controller);
        const std::size_t user = path.find("/uid_"), job = path.find("/job_", user);
        if (job != std::string::npos && path.find('/', user + 1) == job)
            return path.substr(0, path.find('/', job + 1));
    }
    return "";
}

constexpr const char *naming_remedy = "give the job's folder below /sys/fs/cgroup, or one of its processes";

CgroupPath checked(CgroupPath job) {
    if (job.path == "/")
        throw Error(Fault::invalid, "the root cgroup has every process, so it can't be a job's",
                    naming_remedy);
    if (job.is_v1 && job.folder().empty()) {
        throw Error(
            Fault::unsupported,
            formatted("the job has no cgroup {} under cpuacct, which cgroup v1 needs for its CPU time",
                      in_quotes(job.path)),
            "have the scheduler make it; in slurm.conf, set JobAcctGatherType=jobacct_gather/cgroup");
    }
    return job;
}

}  // namespace

CgroupPath CgroupPath::named(const std::string &name) {
    if (!name.starts_with('/') || contains(name, {"\0", 1}))
        throw Error(Fault::invalid, in_quotes(name) + " is no absolute path", naming_remedy);
    std::string folder = CgroupPath{name}.folder();
    if (folder.empty()) folder = CgroupPath{name, true}.folder();
    const std::unique_ptr<char, decltype(&std::free)> real(
        realpath((folder.empty() ? name : folder).c_str(), nullptr), std::free);
    if (!real) {
        throw Error(Fault::not_found,
                    formatted("can't open the cgroup {}: {}", in_quotes(name), errno_text(errno)),
                    naming_remedy);
    }
    for (const std::string_view controller : {"", "cpuacct", "cpuset", "memory", "freezer", "perf_event",
                                              "cpu", "devices", "pids", "name=systemd"}) {
        for (const CgroupMount &mount : cgroup_mounts(controller)) {
            if (!lies_in(real.get(), mount.folder)) continue;
            const std::string path =
                (mount.root == "/" ? "" : mount.root) + (real.get() + mount.folder.size());
            return checked({path.empty() ? "/" : path, !controller.empty()});
        }
    }
    throw Error(Fault::invalid, in_quotes(name) + " is no cgroup", naming_remedy);
}

CgroupPath CgroupPath::of_job_with(pid_t pid) {
    const std::string list = cgroup_list_of(pid), v2 = path_under(list, ""), v1 = path_under(list, "cpuacct");
    if (list.empty()) throw Error(Fault::not_found, "the process has ended", "give one that is running");
    if (const std::string job = slurm_job_on_v1(list); !job.empty()) return checked({job, true});
    // On a hybrid mount, a scheduler that knows only v1 leaves its jobs in the v2 cgroup of its own service.
    const bool is_left_behind = (v2 == "/" || v2.ends_with(".service")) && !v1.empty() && !lies_in(v2, v1);
    const bool is_v1 = is_left_behind || v2.empty() || cgroup_mounts().empty();
    if (is_v1 && v1.empty()) {
        throw Error(Fault::unsupported, "this node mounts neither cgroup v2 nor the controller cpuacct of v1",
                    "mount one of them");
    }
    const std::string &path = is_v1 ? v1 : v2, above = above_slurm_step(path);
    return checked({above.empty() ? path : above, is_v1});
}

std::string CgroupPath::folder() const {
    for (const CgroupMount &mount : cgroup_mounts(is_v1 ? "cpuacct" : "")) {
        if (std::string found = mount.folder_of(path); access(found.c_str(), F_OK) == 0) return found;
    }
    return "";
}

ProcessCgroups ProcessCgroups::of(pid_t pid) {
    const std::string list = cgroup_list_of(pid);
    return {path_under(list, ""), path_under(list, "cpuacct")};
}

bool ProcessCgroups::lies_in(const CgroupPath &outer) const {
    return hwtally::lies_in(outer.is_v1 ? v1 : v2, outer.path);
}

bool lies_in(std::string_view path, std::string_view outer) {
    return path.starts_with(outer) &&
           (outer == "/" || path.size() == outer.size() || path[outer.size()] == '/');
}

std::vector<CgroupMount> cgroup_mounts(std::string_view controller) {
    std::vector<CgroupMount> mounts;
    const std::string table = read_file("/proc/self/mountinfo").value_or("");
    for (const auto line : split(table, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 10) continue;
        const auto type = fields[fields.size() - 3];
        if (controller.empty() ? type == "cgroup2"
                               : type == "cgroup" && lists_controller(fields.back(), controller))
            mounts.push_back({unescape_mountinfo(fields[3]), unescape_mountinfo(fields[4])});
    }
    return mounts;
}

// A hierarchy of v1 need not be laid out like that of v2, and a cgroup with another name may have others'
// processes too.
std::string v1_folder(std::string_view controller, const std::string &path, pid_t member) {
    const auto last_name = [](const std::string &whole) { return whole.substr(whole.rfind('/') + 1); };
    const std::string of_member =
        member == 0 ? "" : above_slurm_step(path_under(cgroup_list_of(member), controller));
    for (const CgroupMount &mount : cgroup_mounts(controller)) {
        std::string folder = mount.folder_of(last_name(of_member) == last_name(path) ? of_member : path);
        if (access(folder.c_str(), F_OK) == 0) return folder;
    }
    return "";
}

std::set<pid_t> processes_in_cgroup(const std::string &folder) {
    std::set<pid_t> processes;
    const auto listed = read_file(folder + "/cgroup.procs");
    if (!listed) return processes;
    for (const auto line : split(*listed, '\n')) {
        if (const auto pid = parse_unsigned(line)) processes.insert(static_cast<pid_t>(*pid));
    }
    for (const std::string &name : names_in(folder))
        processes.merge(processes_in_cgroup(formatted("{}/{}", folder, name)));
    return processes;
}

}  // namespace hwtally
