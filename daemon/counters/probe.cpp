#include "daemon/counters/probe.hpp"

#include <chrono>

#include "daemon/counters/kernel_group.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::size_t most_remembered = 4096;
// Long enough for the kernel's rotation to come round, where other sessions compete for the counters.
constexpr std::uint64_t trial_ns = 12'000'000;
constexpr std::chrono::milliseconds longest_trial(200);

}  // namespace

bool Probe::is_known(std::span<const Encoding> events) {
    const std::lock_guard lock(mutex_);
    return known_.contains({events.begin(), events.end()});
}

void Probe::remember(std::span<const Encoding> events) {
    const std::lock_guard lock(mutex_);
    if (known_.size() >= most_remembered) known_.clear();
    known_.emplace(events.begin(), events.end());
}

void Probe::note_watchdog(bool is_on) {
    const std::lock_guard lock(mutex_);
    if (is_on != watchdog_is_on_) known_.clear();
    watchdog_is_on_ = is_on;
}

int Probe::try_open(const Encoding &event, int cpu) {
    if (cpu < 0 && is_known({&event, 1})) return 0;
    try {
        const KernelGroup trial(perf_, {&event, 1}, {cpu < 0 ? 0 : -1, cpu}, KernelGroup::Start::later);
    } catch (const OpenFailure &failure) {
        return failure.errno_value;
    }
    if (cpu < 0) remember({&event, 1});
    return 0;
}

bool Probe::run_together(std::span<const Encoding> events) {
    if (is_known(events)) return true;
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
    remember(events);
    return true;
}

}  // namespace hwtally::daemon
