#include "common/text/text.hpp"
#include "daemon/service/system_service.hpp"

namespace hwtally::daemon {
namespace {

constexpr const char *status_name = "org.hwtally.Accessd1";
constexpr const char *status_path = "/org/hwtally/Accessd1";

// As the bus had it from the kernel, when the sender connected.
Caller sender_of(const Bus &bus, sd_bus_message *call) {
    const BusMessage reply = bus.call(
        {"org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus", "GetConnectionCredentials"},
        "s", SD(bus_message_get_sender)(call));
    Caller caller;
    bus_result(SD(bus_message_enter_container)(reply.get(), 'a', "{sv}"));
    while (bus_result(SD(bus_message_enter_container)(reply.get(), 'e', "sv")) > 0) {
        const char *key = "";
        bus_result(SD(bus_message_read)(reply.get(), "s", &key));
        if (std::string_view(key) == "UnixUserID") {
            bus_result(SD(bus_message_read)(reply.get(), "v", "u", &caller.uid));
        } else if (std::string_view(key) == "UnixGroupIDs") {
            const void *groups = nullptr;
            std::size_t size = 0;
            bus_result(SD(bus_message_enter_container)(reply.get(), 'v', "au"));
            bus_result(SD(bus_message_read_array)(reply.get(), 'u', &groups, &size));
            std::copy_n(static_cast<const gid_t *>(groups), size / sizeof(gid_t),
                        std::back_inserter(caller.groups));
            bus_result(SD(bus_message_exit_container)(reply.get()));
        } else {
            bus_result(SD(bus_message_skip)(reply.get(), "v"));
        }
        bus_result(SD(bus_message_exit_container)(reply.get()));
    }
    if (caller.uid == static_cast<uid_t>(-1))
        throw Error(Fault::denied, "the bus does not tell who is calling", "use 'hwtally status'");
    return caller;
}

using MayRead = std::function<bool(uid_t owner)>;

template <typename... Values>
void append_to(sd_bus_message *reply, const char *types, Values... values) {
    bus_result(SD(bus_message_append)(reply, types, values...));
}

void append_jobs(sd_bus_message *reply, const Backend &backend, const MayRead &may_read) {
    bus_result(SD(bus_message_open_container)(reply, 'a', "(sutsss)"));
    for (const JobInfo &job : backend.engine.jobs().running()) {
        if (!may_read(job.uid)) continue;
        append_to(reply, "(sutsss)", printable(job.id).c_str(), job.uid, job.started_unix_ns / 1000,
                  printable(job.cgroup.path).c_str(), range_list(job.cpus).c_str(),
                  range_list(job.held_cpus).c_str());
    }
}

void append_sessions(sd_bus_message *reply, const Backend &backend, const MayRead &may_read) {
    bus_result(SD(bus_message_open_container)(reply, 'a', "(tuubs)"));
    for (const auto &[id, open] : backend.connections.sessions()) {
        const auto &[uid, client_pid, session] = open;
        if (!may_read(uid)) continue;
        append_to(reply, "(tuubs)", id, uid, session->facts().target_pid,
                  static_cast<int>(session->state() == Session::State::running),
                  range_list(session->scope().cpus).c_str());
    }
}

template <auto append_list>
int answer_with_list(sd_bus_message *call, void *data, sd_bus_error *failure) {
    const Bus &bus = static_cast<StatusObject *>(data)->bus;
    Backend &backend = static_cast<StatusObject *>(data)->backend;
    try {
        const Caller caller = sender_of(bus, call);
        backend.quotas.admit_request(caller.uid);
        const bool sees_all = backend.policy.allows(caller, Right::monitor);
        sd_bus_message *made = nullptr;
        bus_result(SD(bus_message_new_method_return)(call, &made));
        const BusMessage reply = owned_message(made);
        append_list(made, backend, [&](uid_t owner) { return sees_all || owner == caller.uid; });
        bus_result(SD(bus_message_close_container)(made));
        return SD(bus_send)(nullptr, made, nullptr);
    } catch (const std::exception &error) {
        return SD(bus_error_set)(failure, "org.freedesktop.DBus.Error.Failed",
                                 printable(error.what()).c_str());
    }
}

int append_version(sd_bus *, const char *, const char *, const char *, sd_bus_message *reply, void *,
                   sd_bus_error *) {
    return SD(bus_message_append)(reply, "s", HWTALLY_VERSION);
}

// A line of sd_bus_vtable in its first layout, the one that every libsystemd takes.
struct TableLine {
    enum Kind : std::uint64_t { start = '<', end = '>', method = 'M', property = 'P' };
    enum Flag : std::uint64_t { none = 0, unprivileged = 1 << 2, constant = 1 << 4 };

    Kind kind : 8;
    Flag flags : 56;
    std::array<std::uintptr_t, 5> fields;

    static TableLine of(Kind kind, Flag flags, auto... pointers) {
        return {kind, flags, {reinterpret_cast<std::uintptr_t>(pointers)...}};
    }
};

}  // namespace

void StatusObject::add_to_bus() {
    using enum TableLine::Kind;
    using enum TableLine::Flag;
    static const TableLine members[] = {
        {start, none, {sizeof(TableLine)}},
        TableLine::of(property, constant, "Version", "s", &append_version),
        TableLine::of(method, unprivileged, "ListJobs", "", "a(sutsss)", &answer_with_list<append_jobs>),
        TableLine::of(method, unprivileged, "ListSessions", "", "a(tuubs)",
                      &answer_with_list<append_sessions>),
        {end, none}};
    bus_result(SD(bus_add_object_vtable)(bus.get(), nullptr, status_path, status_name,
                                         reinterpret_cast<const sd_bus_vtable *>(members), this));
}

void StatusObject::take_name() const {
    if (const int result = SD(bus_request_name)(bus.get(), status_name, 0); result < 0) {
        throw Error(Fault::denied,
                    "can't take the name org.hwtally.Accessd1 on the system bus: " + errno_text(-result),
                    "link share/dbus-1/system.d/org.hwtally.Accessd1.conf into /etc/dbus-1/system.d, and "
                    "restart the daemon");
    }
}

}  // namespace hwtally::daemon
