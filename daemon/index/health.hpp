// Whether the daemon can do its work in the background.
#pragma once

#include "daemon/index/spool_index.hpp"
#include "daemon/jobs/jobs.hpp"
#include "hwtally/v1/node.pb.h"

namespace hwtally::daemon {

// index is null without a spool.
void tell_health(Store &store, Jobs &jobs, const SpoolIndex *index, v1::GetHealthResponse &health);

}  // namespace hwtally::daemon
