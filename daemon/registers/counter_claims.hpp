// The stored record of the uncore counters that this daemon may have running, for the next after a crash.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "daemon/registers/ledger.hpp"
#include "daemon/store/leases.hpp"

namespace hwtally::daemon {

// Thread-safe. A claim stays stored for a while after its last use, so rotating groups cost no sync a turn.
class CounterClaims {
  public:
    explicit CounterClaims(Ledger &ledger, std::chrono::milliseconds lingering = std::chrono::minutes(5))
        : ledger_(ledger), lingering_(lingering) {}
    ~CounterClaims();

    // It is stored when this returns.
    void take(const CounterClaim &claim);
    void give_back(const CounterClaim &claim);

  private:
    using Clock = std::chrono::steady_clock;

    struct Use {
        int counters = 0;
        Clock::time_point last;
    };

    void delete_unused(Clock::time_point since);

    Ledger &ledger_;
    const std::chrono::milliseconds lingering_;
    std::mutex mutex_;
    std::map<CounterClaim, Use> stored_;
    std::jthread sweeper_;
};

}  // namespace hwtally::daemon
