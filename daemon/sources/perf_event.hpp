// The seam to the kernel's perf_event interface. Tests put a simulated PMU behind it.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <span>

namespace hwtally::daemon {

// Calls that can fail return a negative errno value. Thread-safe.
class PerfEvent {
  public:
    virtual ~PerfEvent() = default;

    // As perf_event_open(2); leader is -1 for a new group.
    virtual int open(const perf_event_attr &attr, pid_t pid, int cpu, int leader) = 0;
    // The same for what runs in a cgroup, of which this is the open folder.
    virtual int open_in_cgroup(const perf_event_attr &attr, int cgroup, int cpu, int leader) = 0;
    virtual void close(int event) = 0;
    virtual int set_enabled(int event, bool enabled) = 0;
    // Returns the number of bytes.
    virtual ssize_t read(int event, std::span<std::uint64_t> buffer) = 0;
    // Whether its events are file descriptors, which another process can be given.
    virtual bool gives_descriptors() const { return false; }
    // These two are only for events that are. The id is the one in its samples.
    virtual int get_id(int /*event*/, std::uint64_t & /*id*/) { return -ENOTSUP; }
    virtual int set_output(int /*event*/, int /*ring*/) { return -ENOTSUP; }
};

class KernelPerfEvent final : public PerfEvent {
  public:
    int open(const perf_event_attr &attr, pid_t pid, int cpu, int leader) override;
    int open_in_cgroup(const perf_event_attr &attr, int cgroup, int cpu, int leader) override;
    void close(int event) override;
    int set_enabled(int event, bool enabled) override;
    ssize_t read(int event, std::span<std::uint64_t> buffer) override;
    bool gives_descriptors() const override { return true; }
    int get_id(int event, std::uint64_t &id) override;
    int set_output(int event, int ring) override;
};

}  // namespace hwtally::daemon
