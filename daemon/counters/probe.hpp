// Asks the running kernel what it can count, by trying on the daemon's own thread.
#pragma once

#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "daemon/counters/encoding.hpp"
#include "daemon/counters/perf_event.hpp"

namespace hwtally::daemon {

// Thread-safe. Successes are remembered; a failure may have a passing cause, so it is tried again.
class Probe {
  public:
    explicit Probe(PerfEvent &perf) : perf_(perf) {}

    // 0, or the errno value with which the kernel refuses the group. With a CPU, it is opened for all of it.
    int try_open(std::span<const Encoding> events, int cpu = -1);
    int try_open(const Encoding &event, int cpu = -1) { return try_open({&event, 1}, cpu); }
    // Whether the events open as one group, and that group then gets onto the counters. An open alone proves
    // nothing: a counter may be held by the NMI watchdog.
    // cpus are those of their kind of core, on a hybrid CPU.
    bool run_together(std::span<const Encoding> events, const std::vector<int> &cpus);
    // What ran together is forgotten when the watchdog is switched.
    void note_watchdog(bool is_on);

  private:
    // The events, and whether they have run or merely opened.
    using Success = std::pair<std::vector<Encoding>, bool>;

    bool is_known(const Success &success);
    void remember(const Success &success);

    PerfEvent &perf_;
    std::mutex mutex_;
    std::set<Success> known_;
    bool watchdog_is_on_ = false;
};

}  // namespace hwtally::daemon
