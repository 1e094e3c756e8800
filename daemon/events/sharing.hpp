// Which CPUs a counter outside the cores sees.
#pragma once

#include "daemon/events/event.hpp"
#include "daemon/events/processor.hpp"

namespace hwtally::daemon {

// Gives the event a part for each CPU in the cpumask of each instance of its PMU.
void share_over_instances(Event &event, const std::vector<Pmu> &instances, const Processor &processor);

// On K8 and K10, some codes of the core's PMU count for the whole northbridge.
bool is_northbridge_event(const Encoding &encoding, const CpuType &type);
// Gives the event a part on one CPU of each.
void share_over_northbridges(Event &event, const Processor &processor);

}  // namespace hwtally::daemon
