// The reports of a run, an MPI run or a job, and of two compared.
#pragma once

#include "client/cli/render/model/report.hpp"
#include "client/cli/render/views/parts.hpp"
#include "client/cli/result/comparison.hpp"
#include "client/cli/result/result.hpp"

namespace hwtally::cli {

void show_comparison(Report &report, const Comparison &comparison);
Table comparison_csv(const Comparison &comparison);

// The result must be a job's.
Table job_facts(const Result &result);
void show_job_nodes(Report &report, const Job &job);
void show_job_accounts(Report &report, const Job &job);
void show_job_gaps(Report &report, const Job &job);
// In text, such a job gets one screen unless --detail is given.
bool is_shown_briefly(const Report &report, const Result &result);
// Of each group that has a figure, its name and its metrics, or else its events.
Table group_lines(const Result &result);

void show_gpus(Report &report, const std::vector<GpuUsage> &gpus);

void show_result(Report &report, const Result &result);
// Only each group's figures and regions.
void show_groups(Report &report, const Result &result);

void show_placement(Report &report, const PlacementFacts &placement);
// For CSV.
Table placement_table(const PlacementFacts &placement);

// A command as a shell would take it.
std::string as_typed(const std::vector<std::string> &command);

}  // namespace hwtally::cli
