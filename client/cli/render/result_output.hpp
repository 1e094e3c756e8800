// Writes results in the output's format. A result gives the same report whether it is live or was loaded.
#pragma once

#include "client/cli/render/forms.hpp"
#include "client/cli/render/views/result_view.hpp"
#include "client/cli/result/comparison.hpp"

namespace hwtally::cli {

// detail is --detail, which adds to text what a page has folded away.
void write_result(Output &output, const Result &result, bool detail);
// Of any kind. Throws if the kind does not have the format.
void write_saved(Output &output, const SavedResult &saved, bool detail);
void write_comparison(Output &output, const Comparison &comparison, bool detail);

std::string result_text(const Result &result, bool detail);
std::string brief_job_text(const Result &result);
// For a scheduler's accounting; it has no text of the user's.
std::string job_line(const Result &result);
std::string placement_text(const PlacementFacts &placement);

}  // namespace hwtally::cli
