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

    // 0, or the errno value with which the kernel refuses the event. With a CPU, it is opened for all of it.
    int try_open(const Encoding &event, int cpu = -1);
    // Whether the events open as one group, and that group then gets onto the counters. An open alone proves
    // nothing: a counter may be held by the NMI watchdog.
    bool run_together(std::span<const Encoding> events);
    // What ran together is forgotten when the watchdog is switched.
    void note_watchdog(bool is_on);

  private:
    bool is_known(std::span<const Encoding> events);
    void remember(std::span<const Encoding> events);

    PerfEvent &perf_;
    std::mutex mutex_;
    std::set<std::vector<Encoding>> known_;
    bool watchdog_is_on_ = false;
};

}  // namespace hwtally::daemon
