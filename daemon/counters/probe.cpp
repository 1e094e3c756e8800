#include "daemon/counters/probe.hpp"

#include <sched.h>

#include <chrono>

#include "daemon/counters/kernel_group.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::size_t most_remembered = 4096;
// Long enough for the kernel's rotation to come round, where other sessions compete for the counters.
constexpr std::uint64_t trial_ns = 12'000'000;
constexpr std::chrono::milliseconds longest_trial(200);

// Keeps the calling thread on some CPUs while it exists. Hybrid CPUs are small enough for a cpu_set_t.
class Visit {
  public:
    explicit Visit(const std::vector<int> &cpus) {
        cpu_set_t wanted{};
        for (const int cpu : cpus) CPU_SET(cpu, &wanted);
        is_there_ = !cpus.empty() && sched_getaffinity(0, sizeof home_, &home_) == 0 &&
                    sched_setaffinity(0, sizeof wanted, &wanted) == 0;
    }
    Visit(const Visit &) = delete;
    ~Visit() {
        if (is_there_) sched_setaffinity(0, sizeof home_, &home_);
    }

    bool is_there() const { return is_there_; }

  private:
    cpu_set_t home_{};
    bool is_there_;
};

}  // namespace

bool Probe::is_known(const Success &success) {
    const std::lock_guard lock(mutex_);
    return known_.contains(success);
}

void Probe::remember(const Success &success) {
    const std::lock_guard lock(mutex_);
    if (known_.size() >= most_remembered) known_.clear();
    known_.insert(success);
}

void Probe::note_watchdog(bool is_on) {
    const std::lock_guard lock(mutex_);
    if (is_on != watchdog_is_on_) known_.clear();
    watchdog_is_on_ = is_on;
}

int Probe::try_open(std::span<const Encoding> events, int cpu) {
    const Success success{{events.begin(), events.end()}, false};
    if (cpu < 0 && is_known(success)) return 0;
    try {
        const KernelGroup trial(perf_, events, {cpu < 0 ? 0 : -1, cpu}, KernelGroup::Start::later);
    } catch (const OpenFailure &failure) {
        return failure.errno_value;
    }
    if (cpu < 0) remember(success);
    return 0;
}

bool Probe::run_together(std::span<const Encoding> events, const std::vector<int> &cpus) {
    const Success success{{events.begin(), events.end()}, true};
    if (is_known(success)) return true;
    const Visit visit(cpus);
    if (!cpus.empty() && !visit.is_there())
        return try_open(events) == 0;  // the daemon's cpuset has no such core
    try {
        // Under a disabled leader, Arm's driver accepts one event too many.
        KernelGroup trial(perf_, events, {}, KernelGroup::Start::now);
        // The leader has run alone by now; only the time from here on tells about the whole group.
        trial.set_enabled(false);
        const auto before = trial.read();
        trial.set_enabled(true);
        const auto deadline = std::chrono::steady_clock::now() + longest_trial;
        for (auto now = trial.read(); now.running_ns == before.running_ns; now = trial.read()) {
            if (now.enabled_ns - before.enabled_ns > trial_ns ||
                std::chrono::steady_clock::now() > deadline) {
                return false;
            }
        }
    } catch (const OpenFailure &) {
        return false;
    }
    remember(success);
    return true;
}

}  // namespace hwtally::daemon
