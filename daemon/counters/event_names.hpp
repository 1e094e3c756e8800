// From an event's name to its encoding.
#pragma once

#include <string>
#include <vector>

#include "daemon/counters/event.hpp"
#include "daemon/counters/node.hpp"

namespace hwtally::daemon {

// Takes a generic name, "pmu/alias/", "pmu/term=value,.../", "rHEX" or a name of libpfm4, each with
// modifiers. Throws if the name is unknown or malformed; one that only this node lacks gets an obstacle.
Event resolve_event(const std::string &name, const Node &node);

// Every name that has a meaning on this node, with its description.
std::vector<Event> named_events(const Node &node);

// Why this node has no hardware events.
Error no_core_pmu(const Node &node);

}  // namespace hwtally::daemon
