// Finds and reads the domains of frequencies.hpp.
#include <unistd.h>

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/registers/frequencies.hpp"

namespace hwtally::daemon {
namespace {

// A folder below /sys/devices/system/cpu.
class CpuFolder {
  public:
    CpuFolder(const RegisterAccess &access, std::string name)
        : name_(std::move(name)), path_(knob_path(access, name_)) {}

    std::vector<std::string> entries() const { return names_in(path_); }
    std::string text(std::string_view file) const { return read_setting(formatted("{}/{}", path_, file)); }
    std::uint64_t number(std::string_view file) const { return parse_unsigned(text(file)).value_or(0); }
    template <typename Number>
    std::vector<Number> sorted_numbers(std::string_view file) const {
        std::vector<Number> numbers;
        const std::string all = text(file);
        for (const auto word : words(all))
            numbers.push_back(static_cast<Number>(parse_unsigned(word).value_or(0)));
        std::ranges::sort(numbers);
        return numbers;
    }
    Knob knob(std::string_view file, Knob::Role role = Knob::Role::plain) const {
        return {.file = formatted("{}/{}", name_, file), .role = role};
    }

  private:
    std::string name_;
    std::string path_;
};

bool serves_any(const ClockDomain &domain, const std::vector<int> &cpus) {
    return std::ranges::any_of(domain.cpus, [&](int cpu) { return std::ranges::binary_search(cpus, cpu); });
}

void add_turbo(const RegisterAccess &access, const CpuFolder &policy, ClockDomain &domain) {
    const CpuFolder pstate(access, "intel_pstate"), cpufreq(access, "cpufreq");
    for (const CpuFolder *folder : {&pstate, &policy, &cpufreq}) {
        const char *file = folder == &pstate ? "no_turbo" : "boost";
        const std::string value = folder->text(file);
        if (value.empty()) continue;
        domain.turbo = (value == "1") != (folder == &pstate);
        domain.turbo_knob = folder->knob(file);
        domain.turbo_is_everywhere = folder != &policy;
        return;
    }
}

// Where there are folders "uncore00" and so on, a package's folder overwrites them all, and could not restore
// them one by one.
std::vector<ClockDomain> kernel_uncores(const RegisterAccess &access) {
    const auto names = CpuFolder(access, "intel_uncore_frequency").entries();
    const bool has_clusters = !names.empty() && names.back().starts_with("uncore");
    auto packages = access.node().cpus_by_socket();
    std::vector<ClockDomain> domains;
    for (const std::string &name : names) {
        if (!name.starts_with(has_clusters ? "uncore" : "package_")) continue;
        const CpuFolder folder(access, "intel_uncore_frequency/" + name);
        const auto package =
            has_clusters ? folder.number("package_id") : parse_unsigned(split(name, '_')[1]).value_or(0);
        domains.push_back({.name = name,
                           .driver = "intel_uncore_frequency",
                           .cpus = packages[static_cast<int>(package)],
                           .min = folder.number("min_freq_khz"),
                           .max = folder.number("max_freq_khz"),
                           .current = folder.number("current_freq_khz"),
                           .lowest = folder.number("initial_min_freq_khz"),
                           .highest = folder.number("initial_max_freq_khz"),
                           .min_knob = folder.knob("min_freq_khz", Knob::Role::lower_limit),
                           .max_knob = folder.knob("max_freq_khz", Knob::Role::upper_limit)});
    }
    return domains;
}

// Nothing tells the range that the hardware allows, so it is the one that was there before any lease.
ClockDomain uncore_in_msr(const RegisterAccess &access, const Msr &msr, int package,
                          const std::vector<int> &cpus, const OriginalLookup &original_of) {
    constexpr std::uint64_t bus_khz = 100'000;
    const std::uint64_t ratios = access.peek(cpus.front(), msr.address);
    ClockDomain domain{.name = formatted("package_{:02}", package),
                       .driver = "msr",
                       .cpus = cpus,
                       .min = (ratios >> 8 & 0x7f) * bus_khz,
                       .max = (ratios & 0x7f) * bus_khz,
                       .min_knob = {"", cpus.front(), msr.address, 0x7f00, Knob::Role::lower_limit},
                       .max_knob = {"", cpus.front(), msr.address, 0x7f, Knob::Role::upper_limit},
                       .khz_per_unit = bus_khz};
    const auto before_leases = [&](const Knob &knob, std::uint64_t present) {
        const auto original = original_of(knob);
        return original ? parse_unsigned(*original).value_or(0) * bus_khz : present;
    };
    domain.lowest = before_leases(domain.min_knob, domain.min);
    domain.highest = before_leases(domain.max_knob, domain.max);
    return domain;
}

}  // namespace

std::vector<ClockDomain> core_clocks(const RegisterAccess &access, const std::vector<int> &cpus) {
    std::vector<ClockDomain> domains;
    for (const std::string &name : CpuFolder(access, "cpufreq").entries()) {
        const CpuFolder policy(access, "cpufreq/" + name);
        ClockDomain domain{.name = name, .cpus = policy.sorted_numbers<int>("affected_cpus")};
        if (!serves_any(domain, cpus)) continue;
        domain.driver = policy.text("scaling_driver");
        domain.min = policy.number("scaling_min_freq");
        domain.max = policy.number("scaling_max_freq");
        domain.current = policy.number("scaling_cur_freq");
        domain.lowest = policy.number("cpuinfo_min_freq");
        domain.highest = policy.number("cpuinfo_max_freq");
        domain.steps = policy.sorted_numbers<std::uint64_t>("scaling_available_frequencies");
        domain.min_knob = policy.knob("scaling_min_freq", Knob::Role::lower_limit);
        domain.max_knob = policy.knob("scaling_max_freq", Knob::Role::upper_limit);
        domain.governor = policy.text("scaling_governor");
        const std::string governors = policy.text("scaling_available_governors");
        for (const auto governor : words(governors)) domain.governors.emplace_back(governor);
        add_turbo(access, policy, domain);
        domains.push_back(std::move(domain));
    }
    std::ranges::sort(domains, {}, &ClockDomain::cpus);
    if (!domains.empty()) return domains;
    throw Error(Fault::unsupported, "the kernel has no cpufreq driver for " + cpus_text(cpus),
                access.node().is_virtual() ? "a virtual machine's clocks are its host's; use bare metal"
                                           : "let the operating system control the P-states, in the BIOS");
}

std::vector<ClockDomain> uncore_clocks(const RegisterAccess &access, const std::vector<int> &cpus,
                                       const OriginalLookup &original_of,
                                       const std::optional<Error> &obstacle) {
    std::vector<ClockDomain> domains = kernel_uncores(access);
    if (const Msr *msr = domains.empty() ? access.table().find("MSR_UNCORE_RATIO_LIMIT") : nullptr) {
        if (obstacle) throw Error(*obstacle);
        for (const auto &[package, its_cpus] : access.node().cpus_by_socket())
            domains.push_back(uncore_in_msr(access, *msr, package, its_cpus, original_of));
    }
    // A hypervisor answers with 0.
    std::erase_if(domains,
                  [&](const ClockDomain &domain) { return domain.max == 0 || !serves_any(domain, cpus); });
    if (!domains.empty()) return domains;
    throw Error(Fault::unsupported, "this machine offers no control of the uncore's frequency",
                "on Intel's CPUs, try 'sudo modprobe intel_uncore_frequency'; else look in the BIOS");
}

}  // namespace hwtally::daemon
