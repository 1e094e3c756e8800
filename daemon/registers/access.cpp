#include "daemon/registers/access.hpp"

#include <algorithm>
#include <cerrno>
#include <set>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

std::size_t size_of(const Register &place) {
    return place.is_pci() ? 4 : 8;
}

Error writes_are_off() {
    return {Fault::unsupported, "the kernel refuses writes to MSRs: msr.allow_writes is off",
            "an admin can run 'echo on > /sys/module/msr/parameters/allow_writes'"};
}

}  // namespace

std::string Register::name() const {
    return is_pci() ? formatted("register {:#x} of the PCI device {}", address, device)
                    : formatted("MSR {:#x} of CPU {}", address, cpu);
}

const RegisterTable &RegisterAccess::table() const {
    return table_.get([this] { return read_register_table(node_.cpu_id()); });
}

Error RegisterAccess::unknown_model() const {
    return {
        Fault::unsupported,
        formatted("hwtally has no table of registers for this CPU ({}), and so touches none", node_.cpu_id()),
        "docs/registers.md lists the models that it knows"};
}

std::string RegisterAccess::path_of(const Register &place) const {
    return place.is_pci() ? formatted("{}/bus/pci/devices/{}/config", node_.roots().sys, place.device)
                          : formatted("/dev/cpu/{}/msr", place.cpu);
}

std::uint64_t RegisterAccess::read(const Register &place) const {
    std::uint64_t value = 0;
    const std::span bytes(reinterpret_cast<char *>(&value), size_of(place));
    const ssize_t result = files_.read(path_of(place), place.address, bytes);
    if (result != std::ssize(bytes)) throw explain(place, result, false);
    return value;
}

std::uint64_t RegisterAccess::peek(int cpu, std::uint32_t address) const {
    constexpr std::chrono::milliseconds freshness(100);
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    const auto known = peeked_.find({cpu, address});
    if (known != peeked_.end() && now - known->second.at < freshness) return known->second.value;
    return peeked_.insert_or_assign({cpu, address}, Peeked{read({cpu, address}), now}).first->second.value;
}

void RegisterAccess::write(const Register &place, std::uint64_t mask, std::uint64_t bits) const {
    if (((mask | bits) & ~(mask & table().writable_bits(place.is_pci(), place.address))) != 0) {
        throw Error(
            Fault::denied,
            formatted("the table of this CPU does not allow writing {:#x} to {}", mask | bits, place.name()),
            "this is a fault in hwtally or in its stored state; please report it");
    }
    const std::lock_guard lock(mutex_);
    peeked_.clear();
    const std::uint64_t before = read(place);
    const std::uint64_t value = (before & ~mask) | bits;
    // The bit that freezes a PCI unit may always read as 0.
    if (value == before && !place.is_pci()) return;
    const std::string_view bytes(reinterpret_cast<const char *>(&value), size_of(place));
    const ssize_t result = files_.write(path_of(place), place.address, bytes);
    if (result != std::ssize(bytes)) throw explain(place, result, true);
    if (const std::uint64_t after = read(place); (after & mask) != bits) {
        throw Error(Fault::unsupported,
                    formatted("the write to {} was dropped: it reads {:#x} after {:#x} was written",
                              place.name(), after, value),
                    node_.is_virtual() ? "the hypervisor does not pass this register on; use bare metal"
                                       : "the firmware has locked the setting; look for it in the BIOS");
    }
}

std::optional<Error> RegisterAccess::obstacle_to_writes(bool is_pci) const {
    const std::string &sys = node_.roots().sys;
    const std::string modes = read_setting(sys + "/kernel/security/lockdown");
    for (const auto mode : words(modes)) {
        if (!mode.starts_with('[') || mode == "[none]") continue;
        return Error(Fault::unsupported, formatted("kernel lockdown {} forbids writes to registers", mode),
                     "boot without lockdown; most distributions turn it on with Secure Boot");
    }
    if (!is_pci && read_setting(sys + "/module/msr/parameters/allow_writes") == "off")
        return writes_are_off();
    return std::nullopt;
}

Error RegisterAccess::explain(const Register &place, ssize_t result, bool was_write) const {
    const int number = static_cast<int>(-result);
    const std::string cannot = formatted("can't {} {}", was_write ? "write" : "read", place.name());
    if (result >= 0)
        return {Fault::denied, cannot + ": the daemon lacks CAP_SYS_ADMIN", grant_register_access};
    if (number == EPERM && was_write) {
        if (const auto obstacle = obstacle_to_writes(place.is_pci())) return *obstacle;
        // The read before it has worked, and only root can see that parameter.
        if (!place.is_pci()) return writes_are_off();
    }
    if (number == EPERM || number == EACCES || number == EROFS) {
        return {Fault::denied, formatted("{}: {}: {}", cannot, path_of(place), errno_text(number)),
                grant_register_access};
    }
    if (!place.is_pci() && (number == ENOENT || number == ENXIO || number == ENODEV)) {
        if (!std::ranges::binary_search(node_.online_cpus(), place.cpu))
            return {Fault::unavailable, cannot + ": the CPU is offline", "bring it online"};
        if (access((node_.roots().sys + "/class/msr").c_str(), F_OK) == 0)
            return {Fault::denied, formatted("{} is hidden from the daemon", path_of(place)),
                    grant_register_access};
        return {Fault::unsupported, "the kernel's msr module is not loaded", "run 'sudo modprobe msr'"};
    }
    return {Fault::unsupported, formatted("{}: {}", cannot, errno_text(number)),
            node_.is_virtual() ? "the hypervisor does not offer this register; use bare metal"
                               : "this CPU or its firmware does not offer that"};
}

std::vector<int> RegisterAccess::cpus_sharing(const Msr &msr, int cpu) const {
    const auto cpus = node_.cpus_around(cpu, msr.scope_file);
    // Old kernels know no dies, and some machines no caches. The socket errs on the safe side.
    return std::ranges::binary_search(cpus, cpu) ? cpus : node_.cpus_of_socket(cpu);
}

std::vector<std::vector<int>> RegisterAccess::domains_of(const Msr &msr) const {
    std::vector<std::vector<int>> domains;
    std::set<int> seen;
    for (const int cpu : node_.online_cpus()) {
        if (seen.contains(cpu)) continue;
        domains.push_back(cpus_sharing(msr, cpu));
        seen.insert(domains.back().begin(), domains.back().end());
    }
    return domains;
}

}  // namespace hwtally::daemon
