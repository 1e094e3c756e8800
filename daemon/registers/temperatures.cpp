#include "common/text/format.hpp"
#include "daemon/registers/direct_counters.hpp"

namespace hwtally::daemon {
namespace {

// A sensor gives the degrees below the temperature at which the CPU slows down.
void add_sensor(const RegisterAccess &access, const Msr &status, int cpu, const std::string &label,
                v1::Socket &socket) {
    try {
        const auto critical = static_cast<double>(
            access.peek(cpu, access.table().find("MSR_TEMPERATURE_TARGET")->address) >> 16 & 0xff);
        const std::uint64_t reading = access.peek(cpu, status.address);
        // Only a core's register says whether it is valid. A hypervisor gives 0.
        const bool is_valid = status.name == "IA32_THERM_STATUS" ? (reading >> 31 & 1) != 0 : reading != 0;
        if (critical > 0 && is_valid)
            add_temperature(socket, label, critical - static_cast<double>(reading >> 16 & 0x7f), critical,
                            "msr");
    } catch (const Error &) {
        return;  // doctor tells why registers can't be read
    }
}

}  // namespace

void add_direct_temperatures(const Hardware &hardware, v1::Socket &socket) {
    if (!socket.temperatures().empty() || hardware.obstacle_to_changing) return;
    const RegisterAccess &access = hardware.access;
    const std::vector<int> cpus(socket.cpus().begin(), socket.cpus().end());
    if (const Msr *package = access.table().find("IA32_PACKAGE_THERM_STATUS"))
        add_sensor(access, *package, cpus.front(), formatted("Package id {}", socket.id()), socket);
    const Msr *core = access.table().find("IA32_THERM_STATUS");
    for (const int cpu : cpus) {
        if (core == nullptr || access.cpus_sharing(*core, cpu).front() != cpu) continue;
        add_sensor(access, *core, cpu, "Core " + access.node().cpu_setting(cpu, "topology/core_id"), socket);
    }
}

}  // namespace hwtally::daemon
