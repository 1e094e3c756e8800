// The kernel's perf_event, with the direct PMUs beside its own.
#pragma once

#include <mutex>

#include "daemon/registers/direct_pmu.hpp"
#include "daemon/sources/perf_event.hpp"
#include "daemon/threads/scheduler.hpp"

namespace hwtally::daemon {

// A direct event is a group of its own, on a CPU, and runs from when it is opened; opened disabled, it is
// only tried. Opening one throws Error where errno could not tell the cause. It is read every second, so that
// no wrap is missed; a time in which it could not be followed counts as multiplexed out.
class PolledCounters final : public PerfEvent {
  public:
    PolledCounters(PerfEvent &kernel, DeviceFiles &clock, std::vector<DirectPmu> pmus)
        : kernel_(kernel), clock_(clock), pmus_(std::move(pmus)) {}

    // With their types.
    std::vector<Pmu> pmus() const;

    int open(const perf_event_attr &attr, pid_t pid, int cpu, int leader) override;
    int open_in_cgroup(const perf_event_attr &attr, int cgroup, int cpu, int leader) override {
        return kernel_.open_in_cgroup(attr, cgroup, cpu, leader);
    }
    void close(int event) override;
    int set_enabled(int event, bool enabled) override;
    ssize_t read(int event, std::span<std::uint64_t> buffer) override;
    bool gives_descriptors() const override { return kernel_.gives_descriptors(); }
    int get_id(int event, std::uint64_t &id) override { return kernel_.get_id(event, id); }
    int set_output(int event, int ring) override { return kernel_.set_output(event, ring); }

  private:
    struct Polled {
        std::unique_ptr<RawCounter> counter;
        std::optional<std::uint64_t> latest;
        std::chrono::nanoseconds asked_at{};   // before that read
        std::chrono::nanoseconds polled_at{};  // and after it
        std::uint64_t total = 0;
        std::chrono::nanoseconds enabled{};
        std::chrono::nanoseconds running{};
    };

    void poll(Polled &event);
    void poll_all();

    PerfEvent &kernel_;
    DeviceFiles &clock_;
    const std::vector<DirectPmu> pmus_;
    std::mutex mutex_;
    std::map<int, Polled> events_;
    Timer timer_{[this] { poll_all(); }};
};

}  // namespace hwtally::daemon
