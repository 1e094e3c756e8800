// The programmable counters outside the cores. One that something else has enabled is left alone.
#pragma once

#include "daemon/registers/access.hpp"
#include "daemon/registers/counter_claims.hpp"
#include "daemon/registers/direct_pmu.hpp"
#include "daemon/threads/scheduler.hpp"

namespace hwtally::daemon {

struct UncoreUnit {
    std::string pmu;  // such as "uncore_imc_3"
    Register place;   // its CPU is the first of its socket, for a PCI device too
};

// Throws unless each socket has some: a total without one would look right.
std::vector<UncoreUnit> find_uncore_units(const RegisterAccess &access, const CounterUnits &kind);

// Thread-safe. It outlives its counters.
class UncoreCounters {
  public:
    // The model's table must have counters. Throws if their units can't be found.
    UncoreCounters(const RegisterAccess &access, UndoLog &undo_log);

    // Stops those that an earlier daemon has left running.
    void release(const std::vector<CounterClaim> &claims);
    std::vector<DirectPmu> pmus();
    // The control registers that something else has enabled, with their values.
    std::vector<std::string> foreign_counters();

  private:
    class Counter;
    static constexpr std::chrono::minutes claims_linger{5};
    using Slot = std::pair<const UncoreUnit *, int>;

    const UncoreUnit *find_unit(const std::string &pmu, int cpu) const;
    Register control_of(const Slot &slot) const {
        return slot.first->place.at(kind_.control.at(slot.second));
    }
    int check(const UncoreUnit *unit, std::uint64_t config);
    std::unique_ptr<RawCounter> open(const UncoreUnit &unit, std::uint64_t config);
    void delete_old_claims();
    // The caller of these holds the lock.
    std::vector<int> free_counters(const UncoreUnit &unit) const;

    void stop(const Slot &slot, std::uint64_t control, std::uint64_t old_control, bool was_switched_on) const;

    const RegisterAccess &access_;
    UndoLog &undo_log_;
    const CounterUnits &kind_;
    const std::vector<UncoreUnit> units_;
    std::recursive_mutex mutex_;
    std::map<Slot, std::uint64_t> controls_;  // of our own counters
    CounterClaims claims_;
    Timer claims_timer_{[this] { delete_old_claims(); }};
};

}  // namespace hwtally::daemon
