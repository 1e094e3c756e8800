// What a scheduler has told of a job.
#pragma once

#include "daemon/jobs/stored_job.pb.h"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {

// Throws if it is beyond the limits.
void check_description(const v1::JobDescription &description);
v1::JobDescription description_of(const stored::Job &job);
// Where both have a field, the more trusted one's stands. The GPUs are those of both.
v1::JobDescription merged_descriptions(v1::JobDescription lesser, const v1::JobDescription &trusted);
// Gives whether the job has changed.
bool set_description(stored::Job &job, const v1::JobDescription &description);

}  // namespace hwtally::daemon
