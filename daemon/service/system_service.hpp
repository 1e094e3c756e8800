// What a system daemon has, and a private one does without.
#pragma once

#include <stop_token>

#include "daemon/rpc/serving.hpp"
#include "daemon/systemd/bus.hpp"

namespace hwtally::daemon {

// gRPC and protobuf complain of each malformed request on standard error. Any user could so fill the journal,
// or a pipe on which the daemon would then block. This passes a few lines a minute on to the daemon's log.
void take_over_library_log();

// Serves the API until the signalfd gives SIGTERM or SIGINT. On SIGHUP it reads the configuration anew.
void serve_system(Listeners &listeners, const Descriptor &signals, Backend &backend,
                  const std::function<Configuration()> &read_configuration);

// For a thread of its own, so that a slow bus holds up no call. It outlasts the bus's restarts.
void attend_bus(const std::stop_token &stop, Backend &backend);

// The read-only object on the bus; docs/admin.md describes it. The bus must not be used once it has gone.
struct StatusObject {
    const Bus &bus;
    Backend &backend;

    void add_to_bus();
    // Throws if the bus's policy does not let the daemon.
    void take_name() const;
};

}  // namespace hwtally::daemon
