// From an event's name to its encoding.
#pragma once

#include <string>
#include <vector>

#include "daemon/events/event.hpp"
#include "daemon/events/libpfm_events.hpp"
#include "daemon/events/processor.hpp"

namespace hwtally::daemon {

// Takes a generic name, "pmu/alias/", "pmu/term=value,.../", "rHEX", or a name of the CPU's table or of
// libpfm4 or of LIKWID, each with modifiers. Throws if the name is unknown or malformed; one that only this
// node lacks gets an obstacle.
Event resolve_event(const std::string &name, const Processor &processor);

// Every name that has a meaning on this processor, with its description.
std::vector<Event> named_events(const Processor &processor);

LibpfmTable libpfm_table(const CoreKind &kind, const Processor &processor);

// Why this node has no hardware events.
Error no_core_pmu(const Node &node);

// What a count of an event can be at least and at most.
void set_limits(std::vector<Event> &events, const Processor &processor);

}  // namespace hwtally::daemon
