#pragma once

#include <functional>
#include <vector>

namespace hwtally::daemon {

// Positions among a group's events.
using EventSet = std::vector<std::size_t>;

// Splits events into few sets that each fit on the counters at once. The events of one formula stay
// together wherever they fit, since a ratio of counts from different times is a poor estimate. An event
// always fits alone. Sets are sorted.
std::vector<EventSet> pack_events(const EventSet &events, const std::vector<EventSet> &formulas,
                                  const std::function<bool(const EventSet &)> &fits);

}  // namespace hwtally::daemon
