// sd-bus, with ownership and errors as in the rest of the daemon. Not thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "daemon/systemd/libsystemd.hpp"

namespace hwtally::daemon {

// Throws where sd-bus has returned a failure.
int bus_result(int result, std::string_view doing = "talk to the system bus");

using BusMessage = std::unique_ptr<sd_bus_message, sd_bus_message *(*)(sd_bus_message *)>;
BusMessage owned_message(sd_bus_message *message);

struct BusMember {
    const char *service;
    std::string path;
    const char *interface;
    const char *name;
};

// A connection to the system bus. Its calls throw Error; Fault::not_found where a service or unit is absent.
class Bus {
  public:
    Bus();

    sd_bus *get() const { return bus_.get(); }

    template <typename... Arguments>
    BusMessage call(const BusMember &method, const char *types = "", Arguments... arguments) const {
        const BusMessage request = new_call(method);
        bus_result(SD(bus_message_append)(request.get(), types, arguments...));
        return reply_to(request, method);
    }

    // The message stands at the value, which has that type.
    BusMessage property(const BusMember &member, const char *type) const;

  private:
    BusMessage new_call(const BusMember &method) const;
    BusMessage reply_to(const BusMessage &request, const BusMember &method) const;

    std::unique_ptr<sd_bus, void (*)(sd_bus *)> bus_;
};

}  // namespace hwtally::daemon
