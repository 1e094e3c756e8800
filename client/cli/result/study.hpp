// Many runs of a program side by side, over their threads or ranks.
#pragma once

#include "client/cli/result/result_file.hpp"

namespace hwtally::cli {

// A document of the kind "study". counts has the threads or ranks of each run; if it is empty, the results
// tell them. Throws unless all are runs.
Document study_document(std::span<const SavedResult> saved, const std::vector<std::size_t> &counts);

}  // namespace hwtally::cli
