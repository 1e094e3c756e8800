// Counts through the registers what the kernel has no driver for.
#pragma once

#include "daemon/events/power_facts.hpp"
#include "daemon/policy/rights.hpp"
#include "daemon/registers/hardware.hpp"
#include "daemon/registers/polled_counters.hpp"
#include "daemon/registers/uncore_counters.hpp"

namespace hwtally::daemon {

// Thread-safe.
class DirectCounters {
  public:
    // Stops the counters that an earlier daemon has left running, even if register access is off now.
    DirectCounters(Hardware &hardware, PerfEvent &kernel);

    // Both have the kernel's PMUs and the direct ones.
    PerfEvent &perf() { return perf_; }
    const Node &node() const { return node_; }
    // For doctor: whether they work, and what competes for them.
    std::vector<Ability> abilities(bool with_processes);

  private:
    std::vector<DirectPmu> find_pmus();
    void release_leftovers();
    std::optional<Error> competition(bool with_processes);

    Hardware &hardware_;
    std::optional<Error> obstacle_;
    std::optional<UncoreCounters> uncore_;
    PolledCounters perf_;
    Node node_;
};

// Where the kernel has no driver for the socket's sensors, and register access is on, reads those of its
// MSRs.
void add_direct_temperatures(const Hardware &hardware, v1::Socket &socket);

}  // namespace hwtally::daemon
