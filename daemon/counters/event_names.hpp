// From an event's name to its encoding.
#pragma once

#include <string>
#include <vector>

#include "daemon/counters/event.hpp"
#include "daemon/cpus/processor.hpp"

namespace hwtally::daemon {

// Takes a generic name, "pmu/alias/", "pmu/term=value,.../", "rHEX", or a name of the CPU's table or of
// libpfm4, each with modifiers. Throws if the name is unknown or malformed; one that only this node lacks
// gets an obstacle.
Event resolve_event(const std::string &name, const Processor &processor);

// Every name that has a meaning on this processor, with its description.
std::vector<Event> named_events(const Processor &processor);

// Why this node has no hardware events.
Error no_core_pmu(const Node &node);

}  // namespace hwtally::daemon
