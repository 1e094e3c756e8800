#pragma once

#include "daemon/policy/configuration.hpp"
#include "daemon/policy/job_table.hpp"
#include "daemon/registers/features.hpp"
#include "daemon/registers/frequencies.hpp"
#include "daemon/registers/hardware.hpp"
#include "daemon/registers/leases.hpp"

namespace hwtally::daemon {

// Shows and changes settings for callers, as far as their rights go. Thread-safe; the calls throw Error.
class Tuner {
  public:
    static constexpr int most_changes = 64;

    // Restores what an earlier daemon has left changed, even if register access is off now.
    Tuner(Hardware &hardware, JobTable &jobs, const Quotas &quotas);

    // Sorted; all that are online for none.
    std::vector<int> checked_cpus(const google::protobuf::RepeatedField<std::uint32_t> &asked) const;
    std::vector<ClockDomain> uncore_clocks(const std::vector<int> &cpus) const;

    Lease begin(const v1::BeginLeaseRequest &request, const Caller &caller, const void *connection);
    void end(std::uint64_t id, const Caller &caller);
    // To be called when the rights may have changed.
    void end_forbidden_leases();
    Leases &leases() { return leases_; }

    // For doctor.
    std::vector<Ability> abilities(const Caller &caller) const;
    // Of the leases that have touched what a session has counted since then: those CPUs, or without any that
    // process.
    std::vector<std::string> notes_on(std::vector<int> cpus, pid_t pid, Lease::Clock::time_point since,
                                      const Caller &caller) const;

  private:
    std::optional<Error> obstacle_to_tuning(const Caller &caller) const;
    std::vector<Setting> settings_for(const std::vector<int> &cpus, const std::vector<Change> &changes) const;
    void set_term(Lease &lease, const v1::BeginLeaseRequest &request, const Caller &caller) const;
    std::optional<Error> objection_to(const Lease &lease) const;
    OriginalLookup originals() const;

    Hardware &hardware_;
    const RegisterAccess &access_;
    const Configuration &configuration_;
    JobTable &jobs_;
    Leases leases_;
};

}  // namespace hwtally::daemon
