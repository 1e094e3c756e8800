// The command line of hwtally stat, checked.
#pragma once

#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/counting/meter.hpp"
#include "client/cli/measure/placement/placement.hpp"

namespace hwtally::cli {

struct StatOptions {
    CountRequest count;  // a command's pid is still to be filled in
    std::vector<std::string> program;
    std::vector<int> pin_order;  // of -C, with its repeats
    PlacementOptions placement;
    std::optional<std::chrono::nanoseconds> duration;
    std::uint64_t runs = 1;
    bool has_bare_period = false;  // -t has no unit
    bool detail = false;
    std::optional<std::string> separator;  // of perf's fields
    std::set<std::string> labels;          // that -e gives events by name=
    OutputOptions destination;
};

StatOptions parse_stat_options(const Arguments &arguments);

}  // namespace hwtally::cli
