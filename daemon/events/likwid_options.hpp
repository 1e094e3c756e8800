// LIKWID's options whose bits differ from CPU to CPU, such as OPCODE and MATCH0.
#pragma once

#include "daemon/events/event_syntax.hpp"
#include "daemon/events/processor.hpp"

namespace hwtally::daemon {

// Throws for one that has no known meaning for this event on this CPU.
void apply_likwid_options(Event &event, const Modifiers &modifiers, const Processor &processor);

}  // namespace hwtally::daemon
