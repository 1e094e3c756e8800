#pragma once

#include "daemon/rpc/backend.hpp"
#include "daemon/rpc/listener.hpp"

namespace hwtally::daemon {

struct Listeners {
    Listener api;
    Listener side;
};

// Serves the API until the signalfd gives SIGTERM or SIGINT; a private daemon, until its client hangs up. On
// SIGHUP it reads the configuration anew.
void serve(Listeners &listeners, const Descriptor &signals, Backend &backend,
           const std::function<Configuration()> &read_configuration);

}  // namespace hwtally::daemon
