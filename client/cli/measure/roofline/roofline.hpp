#pragma once

#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/result/evaluate.hpp"

namespace hwtally::cli {

// The rates of the run, and of each region and function that has them, without roofs.
std::vector<RooflinePoint> roofline_points(const RawCounts &raw, const Provenance &origin);
// With their roofs. Asks the daemon only if flops and bytes were counted or declared, and never fails for
// want of a calibration.
Roofline find_roofline(const RawCounts &raw, const Provenance &origin, DaemonLink &link);
// For a run whose memory traffic was counted without its FLOPs. That is no point for a chart, but it has a
// roof.
std::optional<RooflinePoint> find_traffic_alone(const RawCounts &raw, const Provenance &origin,
                                                DaemonLink &link);

}  // namespace hwtally::cli
