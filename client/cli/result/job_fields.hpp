// The fields of jobs in documents, for both directions.
#pragma once

#include "client/cli/result/field_io.hpp"
#include "client/cli/result/job.hpp"

namespace hwtally::cli {

void job_fields(FieldIo &io, Job &job);
void gpu_fields(FieldIo &io, std::vector<GpuUsage> &gpus);

Document jobs_document(const std::vector<JobNode> &jobs);
std::vector<JobNode> read_jobs(const JsonValue &jobs);
// Each sum's key has the name by.
Document job_sums_document(const std::vector<JobSum> &sums, const std::string &by);
std::vector<JobSum> read_job_sums(const JsonValue &sums, const std::string &by);

}  // namespace hwtally::cli
