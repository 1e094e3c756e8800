// Limits on what may change between two results, for CI.
#pragma once

#include "client/cli/result/comparison.hpp"

namespace hwtally::cli {

struct ChangeLimit {
    std::string figure;
    std::optional<std::string> place;  // a region or a function, or a pattern for some; else the totals
    double share = 0;
    bool limits_rise = true;

    // From NAME=5% or NAME@PLACE=5%. Throws.
    static ChangeLimit parse(std::string_view text, bool limits_rise);
};

struct GateOutcome {
    bool has_passed = true;
    std::vector<std::string> lines;
};

// What can't be judged does not pass.
GateOutcome apply_limits(const Comparison &comparison, std::span<const ChangeLimit> limits);

}  // namespace hwtally::cli
