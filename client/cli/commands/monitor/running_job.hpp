// A job as monitors show it: its groups as a result has them, and a few rates from whichever has them.
#pragma once

#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/result/job.hpp"
#include "client/cli/result/rows.hpp"
#include "hwtally/jobs.h"

namespace hwtally::cli {

struct RunningJob : JobNode {
    explicit RunningJob(const hwtally_job &record);

    std::uint64_t started_unix_ns;
    std::vector<int> current_cpus;  // without those that it has had only earlier
    std::vector<ResultGroup> totals;
    // Each group's latest turn. None while those are history: when it is paused, or yields to a user.
    std::optional<std::vector<ResultGroup>> latest;

    // In the latest turns, on one CPU or on all. What a socket shares is under the first of its CPUs.
    std::optional<double> rate(Role role, int cpu = -1) const;
    std::optional<double> ipc(int cpu = -1) const;
    // Of all precisions. None while a group that counts one has no rate.
    std::optional<double> mflop_per_s() const;
};

// Those that the caller may read.
std::vector<RunningJob> running_jobs(DaemonLink &link, bool with_cpus);
// The latest start first, and without counts.
std::vector<RunningJob> jobs_ended_lately(DaemonLink &link, std::chrono::seconds within);
// Whether it can be shown where its coverage is not.
bool is_well_covered(const Value &value);

}  // namespace hwtally::cli
