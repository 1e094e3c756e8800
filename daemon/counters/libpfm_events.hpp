// The core events that libpfm4 has names for. The library is loaded with tables on first use.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/event.hpp"

namespace hwtally::daemon {

// None if the name is unknown. Throws if only its unit mask or a modifier is wrong.
std::optional<Event> find_libpfm_event(const std::string &name);
// Names and descriptions for this CPU, one for each unit mask; not encoded.
const std::vector<Event> &libpfm_event_names();

}  // namespace hwtally::daemon
