// Where the units of a table's counters are on this node.
#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/registers/uncore_counters.hpp"

namespace hwtally::daemon {
namespace {

// Its name is like "0000:3f:14.0", and sorts by segment and bus.
struct PciDevice {
    std::string name;
    std::string id;

    std::string bus() const { return name.substr(0, name.rfind(':')); }
    std::string segment() const { return name.substr(0, name.find(':')); }
    std::string id_and_slot() const { return id + "@" + name.substr(name.rfind(':') + 1); }
};

std::vector<PciDevice> intel_devices(const FileRoots &roots) {
    const std::string folder = roots.sys + "/bus/pci/devices";
    std::vector<PciDevice> devices;
    for (const std::string &name : names_in(folder)) {
        if (read_setting(formatted("{}/{}/vendor", folder, name)) != "0x8086") continue;
        const std::string id = read_setting(formatted("{}/{}/device", folder, name));
        if (id.starts_with("0x")) devices.push_back({name, id.substr(2)});
    }
    return devices;
}

Error unmapped(const std::string &cause) {
    return {Fault::unsupported, cause,
            "run 'sudo modprobe intel_uncore', or have the BIOS unhide the uncore's PCI devices"};
}

// The device holds its "node ID", and a table with that of each package, in three bits apiece.
int package_of(const RegisterAccess &access, const CounterUnits &kind, const PciDevice &device) {
    const std::uint64_t node_id = access.read({-1, kind.node_register, device.name}) & 7;
    const std::uint64_t groups = access.read({-1, kind.groups_register, device.name});
    for (int package = 0; package < 8; ++package) {
        if ((groups >> (3 * package) & 7) == node_id) return package;
    }
    throw unmapped(formatted("the PCI device {} names no socket", device.name));
}

// By the bus of each socket's device.
std::map<std::string, int> packages_by_bus(const RegisterAccess &access, const CounterUnits &kind,
                                           const std::vector<PciDevice> &devices) {
    std::map<std::string, int> packages;
    for (const PciDevice &device : devices) {
        if (device.id != kind.socket_device) continue;
        const int package = package_of(access, kind, device);
        if (std::ranges::any_of(packages, [&](const auto &other) { return other.second == package; }))
            throw unmapped(formatted("two PCI buses claim to be those of socket {}", package));
        packages[device.bus()] = package;
    }
    return packages;
}

int package_around(const PciDevice &device, const CounterUnits &kind,
                   const std::map<std::string, int> &packages) {
    auto owner =
        kind.has_buses_below ? packages.lower_bound(device.bus()) : packages.upper_bound(device.bus());
    if (!kind.has_buses_below) owner = owner == packages.begin() ? packages.end() : std::prev(owner);
    if (owner != packages.end() && owner->first.starts_with(device.segment() + ":")) return owner->second;
    throw unmapped(formatted("nothing tells the socket of the memory controller {}", device.name));
}

}  // namespace

std::vector<UncoreUnit> find_uncore_units(const RegisterAccess &access, const CounterUnits &kind) {
    const auto sockets = access.node().cpus_by_socket();
    std::vector<UncoreUnit> units;
    if (!kind.is_pci()) {
        for (const auto &[id, cpus] : sockets) units.push_back({kind.pmu.name, {cpus.front()}});
        return units;
    }
    const auto devices = intel_devices(access.node().roots());
    const auto packages = packages_by_bus(access, kind, devices);
    for (const PciDevice &device : devices) {
        const auto channel = std::ranges::find_if(kind.devices, [&](const std::string &id) {
            return id == device.id || id == device.id_and_slot();
        });
        if (channel == kind.devices.end()) continue;
        const auto socket = sockets.find(package_around(device, kind, packages));
        if (socket == sockets.end()) continue;  // all its CPUs are offline
        units.push_back({formatted("{}_{}", kind.pmu.name, channel - kind.devices.begin()),
                         {socket->second.front(), 0, device.name}});
    }
    for (const auto &[id, cpus] : sockets) {
        if (std::ranges::count(units, cpus.front(), [](const UncoreUnit &unit) { return unit.place.cpu; }) ==
            0)
            throw unmapped(
                formatted("the memory controllers of socket {} are not among the PCI devices", id));
    }
    return units;
}

}  // namespace hwtally::daemon
