#include "daemon/planning/probe.hpp"

#include <sched.h>

namespace hwtally::daemon {
namespace {

constexpr std::size_t most_remembered_probes = 4096;

// Keeps the calling thread on some CPUs while it exists.
class ScopedAffinity {
  public:
    explicit ScopedAffinity(const std::vector<int> &cpus) {
        Mask wanted{};
        for (const int cpu : cpus) CPU_SET_S(cpu, sizeof wanted, wanted.data());
        is_set_ = sched_getaffinity(0, sizeof original_, original_.data()) == 0 &&
                  sched_setaffinity(0, sizeof wanted, wanted.data()) == 0;
    }
    ScopedAffinity(const ScopedAffinity &) = delete;
    ~ScopedAffinity() {
        if (is_set_) sched_setaffinity(0, sizeof original_, original_.data());
    }

    bool is_set() const { return is_set_; }

  private:
    using Mask = std::array<cpu_set_t, 64>;
    Mask original_{};
    bool is_set_;
};

}  // namespace

int Probe::open_once(std::span<const Encoding> events, int cpu, KernelGroup::Start start) {
    const std::pair attempt(std::vector(events.begin(), events.end()), start);
    if (const std::lock_guard lock(mutex_); cpu < 0 && opened_.contains(attempt)) return 0;
    try {
        const KernelGroup trial(perf_, events, {cpu < 0 ? 0 : -1, cpu}, start);
    } catch (const OpenFailure &failure) {
        return failure.errno_value;
    }
    const std::lock_guard lock(mutex_);
    if (opened_.size() >= most_remembered_probes) opened_.clear();
    if (cpu < 0) opened_.insert(attempt);
    return 0;
}

int Probe::try_open(std::span<const Encoding> events, int cpu) {
    return open_once(events, cpu, KernelGroup::Start::later);
}

// Arm's driver reckons no counter for a leader that is off, unless it awaits an exec.
bool Probe::fit_together(std::span<const Encoding> events) {
    return open_once(events, -1, KernelGroup::Start::on_exec) == 0;
}

// The kernel schedules a group the moment that it is switched on, if there is room.
bool Probe::run_here(std::span<const Encoding> events) {
    try {
        KernelGroup trial(perf_, events, {}, KernelGroup::Start::later);
        trial.set_enabled(true);
        const auto times = trial.read();
        return times.running_ns > 0 || times.enabled_ns == 0;
    } catch (const OpenFailure &) {
        return false;
    }
}

// Moving to a busy CPU takes a time slice, so it is only for a second opinion.
bool Probe::run_now(std::span<const Encoding> events, const std::vector<int> &cpus) {
    if (run_here(events)) return true;
    if (cpus.empty()) return false;
    const ScopedAffinity affinity(cpus);
    return !affinity.is_set() || run_here(events);
}

}  // namespace hwtally::daemon
