#include "daemon/sources/perf_event.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace hwtally::daemon {

namespace {

// The kernel may write its own size back to attr.
int open_event(perf_event_attr attr, int target, int cpu, int leader, unsigned long flags) {
    const long event = TEMP_FAILURE_RETRY(
        syscall(SYS_perf_event_open, &attr, target, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC));
    return event < 0 ? -errno : static_cast<int>(event);
}

}  // namespace

int KernelPerfEvent::open(const perf_event_attr &attr, pid_t pid, int cpu, int leader) {
    return open_event(attr, pid, cpu, leader, 0);
}

int KernelPerfEvent::open_in_cgroup(const perf_event_attr &attr, int cgroup, int cpu, int leader) {
    return open_event(attr, cgroup, cpu, leader, PERF_FLAG_PID_CGROUP);
}

void KernelPerfEvent::close(int event) {
    ::close(event);
}

int KernelPerfEvent::set_enabled(int event, bool enabled) {
    return ioctl(event, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0 ? -errno : 0;
}

int KernelPerfEvent::get_id(int event, std::uint64_t &id) {
    return ioctl(event, PERF_EVENT_IOC_ID, &id) < 0 ? -errno : 0;
}

int KernelPerfEvent::set_output(int event, int ring) {
    return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring) < 0 ? -errno : 0;
}

ssize_t KernelPerfEvent::read(int event, std::span<std::uint64_t> buffer) {
    const ssize_t size = ::read(event, buffer.data(), buffer.size_bytes());
    return size < 0 ? -errno : size;
}

}  // namespace hwtally::daemon
