// The daemon on the system bus.

#include <poll.h>
#include <sys/eventfd.h>

#include "daemon/jobs/units.hpp"
#include "daemon/service/system_service.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

// Until a stop is requested, or the bus fails.
void serve_bus(const std::stop_token &stop, int stop_signal, Backend &backend,
               const std::function<void(const Error &)> &complain) {
    const Bus bus;
    // Each is of use without the other.
    StatusObject status{bus, backend};
    status.add_to_bus();
    UnitFollower units(bus, *backend.jobs, backend.engine);
    try {
        status.take_name();
    } catch (const Error &error) {
        complain(error);
    }
    try {
        units.subscribe();
    } catch (const Error &error) {
        if (error.fault() != Fault::not_found) throw;
        complain(error);
    }
    while (!stop.stop_requested()) {
        // Calls queue the messages that come meanwhile, where poll does not see them.
        const bool had_message = bus_result(SD(bus_process)(bus.get(), nullptr)) > 0;
        if (units.catch_up() || had_message) continue;
        const auto events = static_cast<short>(bus_result(SD(bus_get_events)(bus.get())));
        std::array<pollfd, 2> waiting{{{SD(bus_get_fd)(bus.get()), events, 0}, {stop_signal, POLLIN, 0}}};
        poll(waiting.data(), waiting.size(), -1);
    }
}

}  // namespace

void attend_bus(const std::stop_token &stop, Backend &backend) {
    constexpr int pause_ms = 2000;
    const Descriptor stop_signal(eventfd(0, EFD_CLOEXEC));
    const std::stop_callback wake(stop, [&] { eventfd_write(stop_signal.get(), 1); });
    std::string last_complaint;
    const auto complain = [&](const Error &error) {
        if (std::exchange(last_complaint, error.what()) != error.what())
            journal(Priority::warning, "bus-failed", error);
    };
    while (!stop.stop_requested()) {
        try {
            serve_bus(stop, stop_signal.get(), backend, complain);
        } catch (const Error &error) {
            complain(error);
        }
        pollfd stopped{stop_signal.get(), POLLIN, 0};
        poll(&stopped, 1, pause_ms);
    }
}

}  // namespace hwtally::daemon
