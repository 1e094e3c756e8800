#include "daemon/events/power_facts.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

using Sockets = std::map<int, v1::Socket>;

std::optional<double> number_in(const std::string &path) {
    return parse_real(read_setting(path));
}

// Of a text such as "package-1-die-0", after its prefix.
v1::Socket *socket_named(std::string_view text, std::string_view prefix, Sockets &sockets) {
    if (!text.starts_with(prefix)) return nullptr;
    const auto id = parse_unsigned(split(text.substr(prefix.size()), '-').front());
    const auto socket = id ? sockets.find(static_cast<int>(*id)) : sockets.end();
    return socket == sockets.end() ? nullptr : &socket->second;
}

std::string domain_of(const std::string &zone_name) {
    if (zone_name.starts_with("package")) return "package";
    return zone_name == "core"     ? "cores"
           : zone_name == "uncore" ? "graphics"
           : zone_name == "psys"   ? "platform"
                                   : zone_name;
}

// The zone intel-rapl:1 is a package or the platform, and intel-rapl:1:0 a part of it. AMD's are named so
// too.
void add_limits(const std::string &powercap, Sockets &sockets) {
    for (const auto &zone : names_in(powercap)) {
        const auto parts = split(zone, ':');
        if (parts.size() < 2 || parts[0] != "intel-rapl") continue;
        const std::string top = read_setting(formatted("{}/intel-rapl:{}/name", powercap, parts[1]));
        v1::Socket *socket =
            top == "psys" ? &sockets.begin()->second : socket_named(top, "package-", sockets);
        // A die's limit must not pass for its socket's.
        const std::string of_die = contains(top, "-die-") ? " of die " + top.substr(top.rfind('-') + 1) : "";
        const auto file = [&](const std::string &name) {
            return formatted("{}/{}/{}", powercap, zone, name);
        };
        for (int i = 0; socket != nullptr; ++i) {
            const auto constraint = [&](const char *name) {
                return file(formatted("constraint_{}_{}", i, name));
            };
            const std::string name = read_setting(constraint("name"));
            if (name.empty()) break;
            const double microwatts = number_in(constraint("power_limit_uw")).value_or(0);
            if (microwatts <= 0) continue;
            v1::PowerLimit &limit = *socket->add_limits();
            limit.set_domain(domain_of(read_setting(file("name"))));
            limit.set_name(name + of_die);
            limit.set_watts(microwatts / 1e6);
            limit.set_window_s(number_in(constraint("time_window_us")).value_or(0) / 1e6);
            limit.set_is_enabled(read_setting(file("enabled")) != "0");
        }
    }
}

void add_monitor(const std::string &monitor, v1::Socket &socket) {
    std::map<std::uint64_t, std::string> by_number;
    for (const auto &file : names_in(monitor)) {
        if (!file.starts_with("temp") || !file.ends_with("_input")) continue;
        const std::string sensor = file.substr(0, file.find('_'));
        by_number[parse_unsigned(sensor.substr(4)).value_or(0)] = sensor;
    }
    for (const auto &[number, sensor] : by_number) {
        const std::string stem = formatted("{}/{}_", monitor, sensor), label = read_setting(stem + "label");
        if (const auto millidegrees = number_in(stem + "input"))
            add_temperature(socket, label.empty() ? sensor : label, *millidegrees / 1e3,
                            number_in(stem + "crit").value_or(0) / 1e3, "hwmon");
    }
}

// It ends both the label "Package id 1", which CPUs before Sandy Bridge lack, and the device "coretemp.1".
std::uint64_t coretemp_number(const std::string &monitor) {
    std::string name = read_setting(monitor + "/temp1_label");
    if (!name.starts_with("Package id ")) {
        std::array<char, 256> device{};
        const ssize_t size = readlink((monitor + "/device").c_str(), device.data(), device.size());
        name.assign(device.data(), std::max<ssize_t>(size, 0));
    }
    return parse_unsigned(name.substr(name.find_last_of(" .") + 1)).value_or(0);
}

// The driver counts dies, not sockets, and leaves no gap where the sockets' ids have one.
void add_intel_monitors(const std::map<std::uint64_t, std::string> &monitors, const Node &node,
                        Sockets &sockets) {
    std::vector<v1::Socket *> socket_of_die;
    std::size_t dies_per_socket = 1;
    for (auto &[id, socket] : sockets) {
        std::set<std::vector<int>> dies;
        for (const auto cpu : socket.cpus())
            dies.insert(node.cpus_around(static_cast<int>(cpu), "topology/die_cpus_list"));
        socket_of_die.insert(socket_of_die.end(), dies.size(), &socket);
        dies_per_socket = std::max(dies_per_socket, dies.size());
    }
    for (std::size_t place = 0; const auto &[number, monitor] : monitors) {
        if (monitors.size() == socket_of_die.size()) {
            add_monitor(monitor, *socket_of_die[place++]);
        } else if (const auto socket = sockets.find(static_cast<int>(number / dies_per_socket));
                   socket != sockets.end()) {
            add_monitor(monitor, socket->second);
        }
    }
}

// AMD's driver sits on a PCI function of each die, and those are in the sockets' order.
void add_temperatures(const Node &node, Sockets &sockets) {
    const std::string hwmon = node.roots().sys + "/class/hwmon";
    std::map<std::uint64_t, std::string> intel_monitors;
    std::map<std::string, std::string> amd_monitors;
    for (const auto &entry : names_in(hwmon)) {
        const std::string monitor = formatted("{}/{}", hwmon, entry);
        const std::string driver = read_setting(monitor + "/name");
        if (driver == "k10temp" || driver == "k8temp") {
            const std::string device = read_setting(monitor + "/device/uevent");
            amd_monitors[device.substr(std::min(device.find("PCI_SLOT_NAME="), device.size())) + entry] =
                monitor;
        } else if (driver == "coretemp") {
            intel_monitors[coretemp_number(monitor)] = monitor;
        }
    }
    if (!intel_monitors.empty()) add_intel_monitors(intel_monitors, node, sockets);
    if (amd_monitors.size() % sockets.size() != 0) return;
    std::size_t place = 0;
    for (const auto &entry : amd_monitors) {
        const auto index = static_cast<std::ptrdiff_t>(place++ * sockets.size() / amd_monitors.size());
        add_monitor(entry.second, std::next(sockets.begin(), index)->second);
    }
}

}  // namespace

void add_temperature(v1::Socket &socket, const std::string &sensor, double celsius, double critical_celsius,
                     const char *source) {
    v1::Temperature &added = *socket.add_temperatures();
    added.set_sensor(sensor);
    added.set_celsius(celsius);
    added.set_critical_celsius(critical_celsius);
    added.set_source(source);
}

Sockets socket_facts(const Node &node) {
    Sockets sockets;
    for (const auto &[id, cpus] : node.cpus_by_socket()) {
        sockets[id].set_id(id);
        sockets[id].mutable_cpus()->Assign(cpus.begin(), cpus.end());
    }
    add_limits(node.roots().sys + "/class/powercap", sockets);
    add_temperatures(node, sockets);
    return sockets;
}

}  // namespace hwtally::daemon
