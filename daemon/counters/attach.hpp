#pragma once

#include <string>
#include <vector>

#include "daemon/counters/counter_set.hpp"
#include "daemon/policy/quotas.hpp"

namespace hwtally::daemon {

struct Attachment {
    Quotas::Grant descriptors;
    std::vector<std::string> notes;
};

// Opens the counters on every thread of the caller's own process, each exactly once, while threads may start
// and exit. Throws OpenFailure or Error.
Attachment attach(CounterSet &counters, const Process &process, const Caller &caller, Quotas &quotas);

}  // namespace hwtally::daemon
