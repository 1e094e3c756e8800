// RAPL through its MSRs, with the names, codes and unit of the kernel's driver.
#include <cerrno>
#include <cmath>

#include "common/text/format.hpp"
#include "daemon/registers/direct_pmu.hpp"

namespace hwtally::daemon {
namespace {

constexpr int energy_bits = 32;

class EnergyCounter final : public RawCounter {
  public:
    EnergyCounter(const RegisterAccess &access, Register place, int exponent)
        : RawCounter({energy_bits, energy_bits - exponent, time_to_wrap(exponent)}),
          access_(access),
          place_(std::move(place)) {}

    std::uint64_t read() override { return access_.read(place_); }

  private:
    static std::chrono::nanoseconds time_to_wrap(int exponent) {
        constexpr double most_watts = 2000;
        return std::chrono::nanoseconds(std::llround(std::ldexp(1e9 / most_watts, energy_bits - exponent)));
    }

    const RegisterAccess &access_;
    const Register place_;
};

// A domain that the CPU lacks fails or reads 0.
bool is_counting(const RegisterAccess &access, const Register &place) {
    try {
        return static_cast<std::uint32_t>(access.read(place)) != 0;
    } catch (const Error &) {
        return false;
    }
}

DirectPmu energy_pmu(const RegisterAccess &access, const std::vector<const Msr *> &domains,
                     std::uint32_t unit_address) {
    Pmu pmu{.name = domains.front()->energy_pmu, .fields = {{"event", {0, 0xff}}}, .source = "MSRs"};
    for (const auto &cpus : access.domains_of(*domains.front())) pmu.cpumask.push_back(cpus.front());
    std::map<std::uint64_t, const Msr *> by_code;
    for (const Msr *msr : domains) {
        pmu.aliases[msr->energy_alias] = {formatted("event={:#04x}", msr->code), "Joules",
                                          std::ldexp(1, -energy_bits)};
        by_code[msr->code] = msr;
    }
    return {pmu, [by_code](std::uint64_t config, int) { return by_code.contains(config) ? 0 : EINVAL; },
            [by_code, unit_address, &access](std::uint64_t config, int cpu) {
                const Msr &msr = *by_code.at(config);
                const auto stated = static_cast<int>(access.read({cpu, unit_address}) >> 8 & 0x1f);
                return std::make_unique<EnergyCounter>(access, Register{cpu, msr.address},
                                                       msr.exponent.value_or(stated));
            }};
}

}  // namespace

std::vector<DirectPmu> direct_energy_pmus(const RegisterAccess &access) {
    const int cpu = access.node().online_cpus().front();
    const Msr *unit = access.table().find("RAPL_POWER_UNIT");
    std::map<std::string, std::vector<const Msr *>> by_pmu;
    for (const Msr &msr : access.table().msrs) {
        if (unit == nullptr || msr.energy_pmu.empty() || access.node().pmus().find(msr.energy_pmu)) continue;
        if (access.read({cpu, unit->address}) != 0 && is_counting(access, {cpu, msr.address}))
            by_pmu[msr.energy_pmu].push_back(&msr);
    }
    std::vector<DirectPmu> pmus;
    for (const auto &entry : by_pmu) pmus.push_back(energy_pmu(access, entry.second, unit->address));
    return pmus;
}

}  // namespace hwtally::daemon
