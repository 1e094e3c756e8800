// What a system daemon has, and a private one does without.
#pragma once

#include <stop_token>

#include "daemon/rpc/backend.hpp"
#include "daemon/rpc/self_call.hpp"
#include "daemon/systemd/bus.hpp"

namespace hwtally::daemon {

// gRPC and protobuf complain of each malformed request on standard error. Any user could so fill the journal,
// or a pipe on which the daemon would then block. This passes a few lines a minute on to the daemon's log.
void take_over_library_log();

// Puts the rights and quotas of a file that was read anew in force.
void reload_policy(Backend &backend, const std::function<Configuration()> &read);

// Runs the loop, and meanwhile feeds the service manager's watchdog and attends the system bus.
void run_as_service(EventLoop &loop, const SelfCaller &self, Backend &backend);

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
