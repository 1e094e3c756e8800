#pragma once

#include "daemon/counters/engine.hpp"
#include "daemon/rpc/listener.hpp"
#include "daemon/store/store.hpp"

namespace hwtally::daemon {

// Serves the API until SIGTERM or SIGINT; a private daemon, until its client hangs up. Call it before any
// thread is started.
void serve(Listener &listener, PerfEvent &perf, const Node &node, const Configuration &configuration,
           Store &store, bool is_private);

}  // namespace hwtally::daemon
