// What perf stat's -e and -d ask for.
#pragma once

#include "client/cli/measure/daemon/group_choice.hpp"

namespace hwtally::cli {

// All lists make one group. Each level of detail adds events of the caches: to those, or to perf's default
// ones, with their ratios.
GroupChoice group_as_perf(const std::vector<std::string> &lists, std::size_t detail);

}  // namespace hwtally::cli
