#include "daemon/jobs/unit_run.hpp"

#include "common/error.hpp"
#include "common/text/text.hpp"
#include "daemon/policy/accounts.hpp"

namespace hwtally::daemon {
namespace {

constexpr const char *systemd_name = "org.freedesktop.systemd1";

std::string read_text(const BusMessage &message, const char *type) {
    const char *text = "";
    bus_result(SD(bus_message_read)(message.get(), type, &text));
    return text;
}

class UnitObject {
  public:
    UnitObject(const Bus &bus, std::string path) : bus_(bus), path_(std::move(path)) {}

    // kind is "Unit", "Service" or "Scope".
    BusMessage property(const std::string &kind, const char *name, const char *type) const {
        return bus_.property({systemd_name, path_, (systemd_name + ("." + kind)).c_str(), name}, type);
    }
    std::string text(const std::string &kind, const char *name) const {
        return read_text(property(kind, name, "s"), "s");
    }

  private:
    const Bus &bus_;
    const std::string path_;
};

std::string invocation_of(const UnitObject &unit) {
    const BusMessage reply = unit.property("Unit", "InvocationID", "ay");
    const void *bytes = nullptr;
    std::size_t size = 0;
    bus_result(SD(bus_message_read_array)(reply.get(), 'y', &bytes, &size));
    return size == 0 ? "" : std::string(static_cast<const char *>(bytes), size);
}

// systemd learns the number only after the service has started.
std::optional<uid_t> user_of_service(const UnitObject &unit, const std::string &user) {
    auto uid = static_cast<uid_t>(-1);
    bus_result(SD(bus_message_read)(unit.property("Service", "UID", "u").get(), "u", &uid));
    return uid != static_cast<uid_t>(-1) ? uid : uid_named(user);
}

// A login session is of the user in whose slice it is; all else is root's.
uid_t user_of_slice(std::string_view cgroup) {
    constexpr std::string_view users = "/user.slice/user-";
    if (!cgroup.starts_with(users)) return 0;
    cgroup.remove_prefix(users.size());
    return static_cast<uid_t>(parse_unsigned(cgroup.substr(0, cgroup.find('.'))).value_or(0));
}

}  // namespace

BusMember manager_method(const char *name) {
    return {systemd_name, "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", name};
}

bool is_service_or_scope(std::string_view unit) {
    return unit.ends_with(".service") || unit.ends_with(".scope");
}

std::optional<UnitRun> run_of_unit(const Bus &bus, const std::string &unit) {
    std::string path;
    try {
        path = read_text(bus.call(manager_method("GetUnit"), "s", unit.c_str()), "o");
    } catch (const Error &error) {
        if (error.fault() != Fault::not_found) throw;
        return std::nullopt;
    }
    const UnitObject object(bus, path);
    const std::string kind = unit.ends_with(".scope") ? "Scope" : "Service";
    const std::string state = object.text("Unit", "ActiveState");
    if (state == "inactive" || state == "failed") return std::nullopt;
    UnitRun run{object.text("Unit", "Id"), object.text(kind, "ControlGroup"), invocation_of(object)};
    if (run.cgroup.empty()) return std::nullopt;
    const std::string user = kind == "Service" ? object.text(kind, "User") : "";
    run.uid = user.empty() ? user_of_slice(run.cgroup) : user_of_service(object, user);
    return run;
}

std::vector<std::string> loaded_units(const Bus &bus) {
    const BusMessage reply = bus.call(manager_method("ListUnits"));
    bus_result(SD(bus_message_enter_container)(reply.get(), 'a', nullptr));
    std::vector<std::string> names;
    while (bus_result(SD(bus_message_enter_container)(reply.get(), 'r', "ssssssouso")) > 0) {
        names.push_back(read_text(reply, "s"));
        bus_result(SD(bus_message_skip)(reply.get(), "sssssouso"));
        bus_result(SD(bus_message_exit_container)(reply.get()));
    }
    return names;
}

}  // namespace hwtally::daemon
