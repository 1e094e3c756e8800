// The parts of a report that only a profile has.
#pragma once

#include "client/cli/render/views/parts.hpp"

namespace hwtally::cli {

void show_profile(Report &report, const Result &result, const Profile &profile);
// "main;solve;dot 120" for each stack with its samples, as flamegraph.pl and speedscope take them.
std::string folded_stacks(const Profile &profile);

}  // namespace hwtally::cli
