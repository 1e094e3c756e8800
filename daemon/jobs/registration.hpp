// From a request, or from a stored record, to what a running job is made of.
#pragma once

#include "daemon/jobs/running_job.hpp"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {

// As records and the spool have it.
std::string node_name_in(const JobSettings &settings);

struct Registration {
    JobRecord record;
    Cgroup cgroup;
    std::vector<GroupPlan> plans;
    bool declines_counting = false;  // by its request, not by the configuration

    // Checks the request. The record has yet to be given its start. Throws Error.
    static Registration of_request(const v1::StartJobRequest &request, const JobContext &context);
    // Takes over the record of an ended job, if this is more of the same attempt. Returns whether it has.
    bool go_on_with(JobRecord &earlier);
    // None if the job has ended meanwhile, which the record then says.
    static std::optional<Registration> of_stored(JobRecord &record, const JobContext &context);
};

}  // namespace hwtally::daemon
