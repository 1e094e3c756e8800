#pragma once

#include <chrono>

#include "daemon/policy/caller.hpp"
#include "daemon/store/leases.hpp"

namespace hwtally::daemon {

// What ends a lease, besides its holder or an admin. In the order of the API's.
enum class Term { connection, time, job, lasting };

struct Lease : LeaseRow {
    using Clock = std::chrono::steady_clock;

    Term term = Term::connection;
    const void *connection = nullptr;
    Clock::time_point deadline = Clock::time_point::max();
    Clock::time_point latest_deadline = {};  // to which it moves while the holder measures
    std::string job;                         // that it ends with
    std::uint64_t job_started_ns = 0;
    // Of the caller, so that its rights can be judged again.
    gid_t gid = -1;
    std::vector<gid_t> groups;
    // Set once it has ended, for as long as some of its settings can't be put back.
    std::optional<Error> trouble;

    Caller holder() const { return {uid, gid, groups}; }
    // Those that feel a change, sorted.
    std::vector<int> cpus() const;
    // "HW_PREFETCHER=off, turbo=off on CPU 0-3"
    std::string summary() const;
    // "for another 60 s"
    std::string term_text() const;
};

}  // namespace hwtally::daemon
