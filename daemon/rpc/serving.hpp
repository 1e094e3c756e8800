// What the system's daemon and a private one both do around their servers.
#pragma once

#include "daemon/rpc/backend.hpp"
#include "daemon/rpc/listener.hpp"

namespace hwtally::daemon {

struct Listeners {
    Listener api;
    Listener side;
};

// Call it before any thread is started. Gives a signalfd.
Descriptor prepare_process(const std::vector<int> &caught_signals);

// Accepts clients on both sockets while run() runs the loop, and then hands them their last counts.
void serve_clients(EventLoop &loop, Listeners &listeners, Backend &backend,
                   std::function<void(Descriptor)> add_api_client, const std::function<void()> &run);

// Prints it, and gives the exit status.
int exit_status_after(const Error &error);

}  // namespace hwtally::daemon
