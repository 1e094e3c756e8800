// What stands out about a run, in plain words.
#pragma once

#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// The most important first. Each text has its evidence, and what to try. A rule says nothing where a figure
// that it needs was not measured, so this takes any result. docs/stat.md has the rules.
Notes findings_of(const Result &result, const std::optional<RooflinePoint> &traffic_alone = {});

}  // namespace hwtally::cli
