#pragma once

#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// Takes the ranks' profiles from them, and adds them up for the first rank's group. None if that has none.
std::optional<Profile> merge_profiles(std::vector<Result> &ranks);

}  // namespace hwtally::cli
