// Power limits and temperatures, from the files that the kernel lets everyone read. Energy is not among them.
#pragma once

#include <map>
#include <string>

#include "daemon/events/node.hpp"
#include "hwtally/v1/node.pb.h"

namespace hwtally::daemon {

std::map<int, v1::Socket> socket_facts(const Node &node);

// critical_celsius is 0 if it is not known.
void add_temperature(v1::Socket &socket, const std::string &sensor, double celsius, double critical_celsius,
                     const char *source);

}  // namespace hwtally::daemon
