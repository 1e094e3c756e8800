// What a calibration will measure, and how long that should take on an idle node.
#pragma once

#include <array>
#include <string_view>

#include "kernels/calibration/pairs.hpp"

namespace hwtally::calibration {

enum class Part { caches, sharing, memory, communication, ceilings };
inline constexpr std::array<std::string_view, 5> part_names{"caches", "sharing", "memory", "communication",
                                                            "ceilings"};

struct PlannedStep {
    Part part;
    std::string what;
    std::size_t measurements;
    double seconds;
};

// expected holds what the system reports in place of what will be measured: caches and their sharing.
std::vector<PlannedStep> plan_part(Part part, const Findings &expected, const PairChoice &choice,
                                   bool with_mpi);

}  // namespace hwtally::calibration
