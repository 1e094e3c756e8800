// What hwtally profile and mpirun --profile have in common.
#pragma once

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/command_line.hpp"
#include "client/cli/measure/counting/meter.hpp"

namespace hwtally::cli {

inline void add_frequency_option(CommandLine &line, const char *names,
                                 std::optional<std::string> &frequency) {
    line.option(names, "HZ", frequency, "Samples for each second of CPU time, up to 10000 (default: 599)");
}

// The request must have its groups.
inline void ask_for_profile(CountRequest &request, const std::optional<std::string> &frequency) {
    refuse_if(request.groups.size() > 1, "a profile takes one group", "make a profile for each");
    // A prime, so that it keeps out of step with the program's timers.
    const std::uint64_t hz = frequency ? parse_count(*frequency, "--frequency", 1, 10'000) : 599;
    request.profile = {std::chrono::nanoseconds(1'000'000'000 / hz)};
}

}  // namespace hwtally::cli
