#pragma once

#include <functional>
#include <span>
#include <vector>

#include "daemon/events/encoding.hpp"
#include "daemon/sources/perf_event.hpp"

namespace hwtally::daemon {

// perf_event_open refused one of a group's events.
struct OpenFailure {
    int errno_value;
};

// Called between the attempts at a read that has to wait. Without one, the thread sleeps.
using RetryPause = std::function<void()>;

// As proto/samples.h has it.
void set_sample_format(perf_event_attr &attr);

// Events that the kernel schedules, switches and reads as one.
class KernelGroup {
  public:
    enum class Start { later, on_exec, now };
    struct Place {
        pid_t tid = 0;  // 0 is the calling thread, -1 everything on the CPU
        int cpu = -1;
        bool inherit = false;
        bool leaves_out_children = false;  // from Linux 5.13 on, only new threads then inherit
        int cgroup = -1;                   // an open folder, whose processes are counted in place of a thread
        std::uint32_t sampling_hz = 0;     // for each hardware event that can sample in user mode
        bool is_alarm = false;             // each event writes a sample that holds nothing
    };
    struct Values {
        std::uint64_t enabled_ns;
        std::uint64_t running_ns;
        std::vector<std::uint64_t> counts;
    };

    // Throws OpenFailure.
    KernelGroup(PerfEvent &perf, std::span<const Encoding> events, Place place, Start start);
    KernelGroup(KernelGroup &&) noexcept = default;
    KernelGroup &operator=(KernelGroup &&) = delete;
    ~KernelGroup();

    // A top-down metric is a field of one register, and opens only once in a group. If an earlier event is
    // the same one, gives that one's position, whose count it shares; else its own.
    static std::size_t first_of_same(std::span<const Encoding> events, std::size_t position);

    void set_enabled(bool enabled);
    // Throws Error.
    Values read(const RetryPause &pause = {}) const;
    // The leader's first. Throws Error if the events are none.
    std::span<const int> descriptors() const;
    // Those that sample, each with its position.
    const std::vector<std::pair<std::size_t, int>> &sampling_events() const { return sampling_events_; }

  private:
    void close_all();

    PerfEvent *perf_;
    std::vector<int> events_;          // the leader first
    std::vector<std::size_t> places_;  // among those, of each event that was asked for
    std::vector<std::pair<std::size_t, int>> sampling_events_;
    bool inherit_;
};

}  // namespace hwtally::daemon
