#include "daemon/counters/perf_event.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace hwtally::daemon {

int KernelPerfEvent::open(const perf_event_attr &attr, pid_t pid, int cpu, int leader) {
    perf_event_attr copy = attr;  // the kernel may write its own size back
    const long event =
        TEMP_FAILURE_RETRY(syscall(SYS_perf_event_open, &copy, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC));
    return event < 0 ? -errno : static_cast<int>(event);
}

void KernelPerfEvent::close(int event) {
    ::close(event);
}

int KernelPerfEvent::set_enabled(int event, bool enabled) {
    return ioctl(event, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0 ? -errno : 0;
}

ssize_t KernelPerfEvent::read(int event, std::span<std::uint64_t> buffer) {
    const ssize_t size = ::read(event, buffer.data(), buffer.size_bytes());
    return size < 0 ? -errno : size;
}

}  // namespace hwtally::daemon
