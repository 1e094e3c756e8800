// The ranks of one MPI run as one result.
#pragma once

#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// Takes the groups out of the ranks, and sums each over those that counted it alike. rank_count includes the
// ranks that are missing. Their samples go to the timeline.
std::vector<ResultGroup> merge_groups(std::vector<Result> &ranks, std::size_t rank_count, Timeline &timeline);

// Whether it is the result of one rank among several.
bool is_rank(const Result &result);
// Throws Error unless it has all that merging needs.
void check_rank(const Result &rank);
// Takes at least one, each of them checked. Throws Error if they are not ranks of one run.
Result merge_ranks(std::vector<Result> ranks);

}  // namespace hwtally::cli
