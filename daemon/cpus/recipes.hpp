// Chooses how a processor counts each quantity.
#pragma once

#include <functional>

#include "daemon/cpus/processor.hpp"
#include "groups/quantities.hpp"

namespace hwtally::daemon {

// What stands between a caller and an event, from the least to the most.
enum class Hurdle {
    none,
    refused,      // by the policy or the kernel
    unsupported,  // as where the kernel lacks its PMU
    absent,       // its PMU is there, and has no such event
};

// Of several recipes, takes the first with the lowest hurdle.
QuantityLookup quantities_of(const Processor &processor,
                             std::function<Hurdle(const std::string &)> hurdle_to);

}  // namespace hwtally::daemon
