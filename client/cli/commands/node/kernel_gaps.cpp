#include "client/cli/commands/node/kernel_gaps.hpp"

#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "common/os/cgroups.hpp"
#include "common/os/children.hpp"
#include "common/os/descriptor.hpp"
#include "common/os/process_tree.hpp"
#include "common/os/system_calls.hpp"

namespace hwtally::cli {
namespace {

// False also where ptrace is forbidden, and so can't tell.
bool lacks_system_call_info() {
    constexpr long get_syscall_info = 0x420e;
    const pid_t child = fork();
    if (child == 0) _exit(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 ? raise(SIGSTOP) : 0);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) return false;
    const bool is_unknown = syscall(SYS_ptrace, get_syscall_info, child, 0L, nullptr) < 0 && errno == EIO;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    return is_unknown;
}

bool lacks_inheritance_by_threads() {
    perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = PERF_COUNT_SW_DUMMY};
    attr.disabled = attr.inherit = attr.inherit_thread = attr.exclude_kernel = 1;
    const Descriptor event(
        static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    return !event && errno == EINVAL;
}

}  // namespace

std::vector<KernelGap> kernel_gaps() {
    std::vector<KernelGap> gaps;
    const auto add_if = [&](bool lacks, const char *feature, const char *consequence, const char *remedy) {
        if (lacks) gaps.push_back({feature, Error(Fault::unsupported, consequence, remedy)});
    };
    add_if(!Descriptor(open_process(getpid())), "pidfd_open",
           "'stat -p' looks every 20 ms whether its process has ended", "Linux 5.3 has it");
    add_if(lacks_system_call_info(), "traced system calls",
           "a pinned thread of a static program that counts its CPUs finds one",
           "give it the number of threads, or link it dynamically; Linux 5.3 has them");
    add_if(lacks_inheritance_by_threads(), "inherit_thread",
           "a region of all threads also counts the processes that the program starts", "Linux 5.13 has it");
    add_if(!SchedulerTimes::of(getpid(), getpid()), "schedstat", "the time spent waiting for a CPU is n/a",
           "build the kernel with CONFIG_SCHED_INFO");
    add_if(!kernel_lists_children(), "lists of children",
           "the waiting time of a command's child processes is not seen",
           "build the kernel with CONFIG_PROC_CHILDREN");
    const bool has_v2 = !cgroup_mounts().empty(), has_v1 = !cgroup_mounts("cpuacct").empty();
    add_if(!has_v2 && !has_v1, "cgroups", "no job can be registered",
           "mount cgroup v2, or the controller cpuacct of v1");
    add_if(has_v1 && cgroup_mounts("perf_event").empty(), "perf_event on cgroup v1",
           "jobs in cgroup v1 get CPU time, memory and shared counters, but no counts of their cores",
           "mount that controller, as systemd does");
    return gaps;
}

}  // namespace hwtally::cli
