#pragma once

#include "client/cli/measure/counting/meter.hpp"

namespace hwtally::cli {

// A session in the daemon that also samples its command. The request's profile needs only its rate and its
// readers.
std::unique_ptr<Meter> open_profile_meter(DaemonLink &link, CountRequest request);

}  // namespace hwtally::cli
