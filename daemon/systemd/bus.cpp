#include "daemon/systemd/bus.hpp"

#include "common/error.hpp"
#include "common/text/format.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::uint64_t bus_call_timeout_us = 10'000'000;
constexpr const char *bus_remedy = "check that D-Bus and systemd are running";

void close_bus(sd_bus *bus) {
    SD(bus_close)(bus);
    SD(bus_unref)(bus);
}

}  // namespace

int bus_result(int result, std::string_view doing) {
    if (result >= 0) return result;
    throw Error(Fault::unsupported, formatted("can't {}: {}", doing, errno_text(-result)), bus_remedy);
}

BusMessage owned_message(sd_bus_message *message) {
    return {message, SD(bus_message_unref)};
}

Bus::Bus() : bus_(nullptr, close_bus) {
    sd_bus *opened = nullptr;
    bus_result(SD(bus_open_system)(&opened), "connect to the system bus");
    bus_.reset(opened);
    // A call's timeout does not cover the handshake, for which a first call would wait 90 s.
    constexpr const char *doing = "connect to the system bus";
    while (SD(bus_is_ready)(opened) <= 0) {
        if (bus_result(SD(bus_process)(opened, nullptr), doing) > 0) continue;
        if (bus_result(SD(bus_wait)(opened, bus_call_timeout_us), doing) == 0) bus_result(-ETIMEDOUT, doing);
    }
}

BusMessage Bus::property(const BusMember &member, const char *type) const {
    BusMessage reply = call({member.service, member.path, "org.freedesktop.DBus.Properties", "Get"}, "ss",
                            member.interface, member.name);
    bus_result(SD(bus_message_enter_container)(reply.get(), 'v', type));
    return reply;
}

BusMessage Bus::new_call(const BusMember &method) const {
    sd_bus_message *request = nullptr;
    bus_result(SD(bus_message_new_method_call)(get(), &request, method.service, method.path.c_str(),
                                               method.interface, method.name));
    return owned_message(request);
}

BusMessage Bus::reply_to(const BusMessage &request, const BusMember &method) const {
    sd_bus_error error{};
    sd_bus_message *reply = nullptr;
    if (SD(bus_call)(get(), request.get(), bus_call_timeout_us, &error, &reply) >= 0)
        return owned_message(reply);
    const std::string cause = error.message != nullptr ? error.message : "no reason given";
    const auto is = [&](const char *name) { return SD(bus_error_has_name)(&error, name) != 0; };
    const bool is_absent =
        is("org.freedesktop.systemd1.NoSuchUnit") || is("org.freedesktop.DBus.Error.ServiceUnknown");
    SD(bus_error_free)(&error);
    throw Error(is_absent ? Fault::not_found : Fault::unsupported,
                formatted("{} refuses {}: {}", method.service, method.name, cause), bus_remedy);
}

}  // namespace hwtally::daemon
