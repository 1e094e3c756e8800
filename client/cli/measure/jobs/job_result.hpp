// From the daemon's records of a job to its result: that of one node, or those of several, merged.
#pragma once

#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/result/job.hpp"
#include "client/cli/result/result.hpp"
#include "hwtally/jobs.h"

namespace hwtally::cli {

// The number, if there is no name.
std::string user_name(std::uint32_t uid);
JobTally tally_of(const hwtally_job_tally &record);
JobNode job_node_of(const hwtally_job &job);

std::uint64_t time_elsewhere_ns(const hwtally_job &job);
// On its own CPUs.
double own_cpu_time_s(const hwtally_job &job);
CoreUse core_use_of(const hwtally_job &job);

using JobRecords = std::vector<std::shared_ptr<const hwtally_job>>;

// here describes the node and the daemon that gave the record.
Result result_of_job(const hwtally_job &job, const Provenance &here);
// Takes at least one. All are of one run of one job.
Result merge_job(const JobRecords &records, Notes warnings);

std::vector<JobNode> job_nodes_of(std::span<const hwtally_job *const> jobs);

}  // namespace hwtally::cli
