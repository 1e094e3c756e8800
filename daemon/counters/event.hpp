#pragma once

#include <optional>
#include <string>

#include "common/error.hpp"
#include "daemon/counters/encoding.hpp"

namespace hwtally::daemon {

// An event, resolved for this node.
struct Event {
    std::string name;
    std::string pmu;
    Encoding encoding;
    std::string description;
    std::string unit;
    double scale = 1;
    bool modes_are_chosen = false;  // by a modifier in its name
    std::optional<Error> obstacle;

    // Whether it competes for the core's counters.
    bool is_multiplexed() const { return !encoding.is_software() && pmu != "msr"; }
};

}  // namespace hwtally::daemon
