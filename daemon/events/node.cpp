#include "daemon/events/node.hpp"

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/os/cpu_info.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {

constexpr std::string_view socket_id_file = "topology/physical_package_id";

Node::Node(FileRoots roots) : roots_(std::move(roots)), pmus_(roots_) {
    const std::string info = first_cpu_info(roots_);
    cpu_id_ = cpu_id_of(info);
    cpu_name_ = proc_field(info, "model name");
    if (cpu_name_.empty()) cpu_name_ = cpu_id_.empty() ? std::string(proc_field(info, "cpu")) : cpu_id_;
    is_virtual_ = contains(proc_field(info, "flags"), "hypervisor");
    // On x86 the kernel sets BogoMIPS to twice the rate of the time stamp counter, at which reference cycles
    // tick.
    if (const auto bogomips = parse_real(proc_field(info, "bogomips"));
        bogomips && contains(proc_field(info, "flags"), "constant_tsc")) {
        tsc_hz_ = *bogomips / 2 * 1e6;
    }
}

std::vector<int> Node::online_cpus() const {
    const std::string path = roots_.sys + "/devices/system/cpu/online";
    const auto text = read_file(path);
    if (!text) {
        throw Error(Fault::system, formatted("can't read {}: {}", path, errno_text(errno)),
                    "mount sysfs, or raise the daemon's limit on open files");
    }
    const auto cpus = parse_range_list(trimmed(*text));
    if (!cpus || cpus->empty()) throw Error(Fault::system, path + " lists no CPUs", "mount sysfs");
    return *cpus;
}

std::vector<int> Node::checked_cpus(const std::vector<int> &cpus) const {
    const auto online = online_cpus();
    std::set<int> seen;
    for (const int cpu : cpus) {
        if (!std::ranges::binary_search(online, cpu)) {
            throw Error(Fault::invalid,
                        formatted("CPU {} is offline or does not exist", static_cast<unsigned>(cpu)),
                        "choose among " + range_list(online));
        }
        if (!seen.insert(cpu).second) {
            throw Error(Fault::invalid, formatted("CPU {} is listed twice", cpu), "list each CPU once");
        }
    }
    return cpus.empty() ? online : cpus;
}

std::string Node::cpu_setting(int cpu, std::string_view file) const {
    return read_setting(formatted("{}/devices/system/cpu/cpu{}/{}", roots_.sys, cpu, file));
}

std::vector<int> Node::cpus_around(int cpu, std::string_view file) const {
    return parse_range_list(cpu_setting(cpu, file)).value_or(std::vector<int>());
}

std::vector<int> Node::cpus_of_socket(int cpu) const {
    const auto cpus = cpus_around(cpu, "topology/core_siblings_list");
    return cpus.empty() ? std::vector{cpu} : cpus;
}

std::map<int, std::vector<int>> Node::cpus_by_socket() const {
    std::map<int, std::vector<int>> sockets;
    for (const int cpu : online_cpus())
        sockets[static_cast<int>(parse_unsigned(cpu_setting(cpu, socket_id_file)).value_or(0))].push_back(
            cpu);
    return sockets;
}

std::vector<int> Node::cpus_of(const Pmu &core) const {
    const auto text = read_file(formatted("{}/bus/event_source/devices/{}/cpus", roots_.sys, core.name));
    return text ? parse_range_list(*text).value_or(core.cpus) : core.cpus;
}

bool Node::smt_is_on() const {
    return read_setting(roots_.sys + "/devices/system/cpu/smt/active") == "1";
}

bool Node::has_one_numa_domain_per_socket() const {
    // These options hide the firmware's domains.
    const std::string options = read_setting(roots_.proc + "/cmdline");
    for (const std::string_view option : {"numa=off", "numa=fake", "numa=noacpi"}) {
        if (contains(options, option)) return false;
    }
    const auto with_cpus =
        static_cast<double>(read_range_list(roots_.sys + "/devices/system/node/has_cpu").size());
    return (with_cpus > 0 ? with_cpus : constant("num_numadomains")) ==
           static_cast<double>(cpus_by_socket().size());
}

std::vector<int> Node::watchdog_cpus() const {
    if (read_setting(roots_.proc + "/sys/kernel/nmi_watchdog") != "1") return {};
    const auto mask = read_file(roots_.proc + "/sys/kernel/watchdog_cpumask");
    const auto cpus = mask ? parse_range_list(trimmed(*mask)) : std::nullopt;
    return cpus ? *cpus : online_cpus();
}

std::vector<int> Node::siblings_of(int cpu) const {
    const auto siblings = cpus_around(cpu, "topology/thread_siblings_list");
    return siblings.empty() ? std::vector{cpu} : siblings;
}

int Node::core_of(int cpu) const {
    return cores_->get(cpu, [&] { return siblings_of(cpu).front(); });
}

std::optional<double> Node::nominal_clock_hz() const {
    if (tsc_hz_) return tsc_hz_;
    const std::string cpu = formatted("{}/devices/system/cpu/cpu{}", roots_.sys, online_cpus().front());
    if (const auto khz = parse_real(read_setting(cpu + "/cpufreq/base_frequency"))) return *khz * 1e3;
    const auto name = words(cpu_name_);  // Intel's used to end in "@ 2.30GHz"
    if (!name.empty() && name.back().ends_with("GHz")) {
        if (const auto ghz = parse_real(name.back().substr(0, name.back().size() - 3))) return *ghz * 1e9;
    }
    if (const auto mhz = parse_real(read_setting(cpu + "/acpi_cppc/nominal_freq"))) return *mhz * 1e6;
    return std::nullopt;
}

std::optional<double> Node::constant(std::string_view name) const {
    if (name == "inverseClock") {
        const double hz = nominal_clock_hz().value_or(0);
        return hz > 0 ? std::optional(1 / hz) : std::nullopt;
    }
    if (name == "num_numadomains") {
        // A kernel without NUMA has no such file, and one domain.
        return std::max<std::size_t>(read_range_list(roots_.sys + "/devices/system/node/online").size(), 1);
    }
    if (cpu_setting(online_cpus().front(), socket_id_file).empty()) return std::nullopt;
    return static_cast<double>(cpus_by_socket().size());
}

}  // namespace hwtally::daemon
