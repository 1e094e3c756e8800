// From a job's record to the API's message.
#pragma once

#include "daemon/jobs/jobs.hpp"
#include "daemon/jobs/record.hpp"
#include "daemon/store/store.hpp"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {

struct JobDetail {
    bool counts = false;
    bool cpus = false;
    bool samples = false;
};

// The store is asked for the node's calibration, and only if the job has flops or memory traffic.
void encode(const JobReport &report, JobDetail detail, const Node &node, Store &store, v1::Job &message);

std::vector<int> cpu_numbers(const v1::Job &message);
// Adds the ceilings, the verdict and the summary, once the message has all else.
void add_verdict(const stored::Job &job, const std::vector<GroupPlan> &plans, const Reading &total,
                 const Node &node, Store &store, v1::Job &message);

}  // namespace hwtally::daemon
