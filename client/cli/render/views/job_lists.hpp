// Lists and sums of jobs, and the cells that they share with the report of one.
#pragma once

#include "client/cli/render/views/document_view.hpp"
#include "client/cli/result/job.hpp"

namespace hwtally::cli {

DocumentKinds job_list_views();
// As one node knows them.
void show_jobs(Report &report, const std::vector<JobNode> &jobs);

// An account that was last read early is too low, which a note says; it is no estimate.
std::string account_cell(const Value &value, double factor = 1, std::string_view unit = "");
std::string elapsed_cell(const JobFacts &job, double seconds);
std::string hours_cell(double seconds);
// "12%"
std::string share_cell(const Value &share);

}  // namespace hwtally::cli
