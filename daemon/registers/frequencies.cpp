#include "daemon/registers/frequencies.hpp"

#include <algorithm>
#include <climits>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

std::string gigahertz(std::uint64_t khz) {
    return formatted("{:.6g} GHz", static_cast<double>(khz) / 1e6);
}

class FrequencyPlanner {
  public:
    FrequencyPlanner(const RegisterAccess &access, const std::vector<Change> &changes)
        : access_(access), changes_(changes) {}

    const std::string *asked(std::string_view name) const {
        const auto change = std::ranges::find(changes_, name, &Change::name);
        return change == changes_.end() ? nullptr : &change->value;
    }

    void add_cores(const std::vector<ClockDomain> &domains) {
        if (const std::string *turbo = asked("turbo")) add_turbo(domains, *turbo);
        for (const ClockDomain &domain : domains) {
            if (const std::string *governor = asked("governor")) add_governor(domain, *governor);
            // With turbo off, some drivers show a range without it.
            const bool may_widen =
                domain.turbo == false && asked("turbo") != nullptr && *asked("turbo") == "on";
            add_limits(domain, cpus_text(domain.cpus), asked("min_khz"), asked("max_khz"), may_widen);
        }
    }

    void add_uncores(const std::vector<ClockDomain> &domains) {
        for (const ClockDomain &domain : domains)
            add_limits(domain, "the uncore " + domain.name, asked("uncore_min_khz"), asked("uncore_max_khz"),
                       false);
    }

    std::vector<Setting> take() { return std::move(settings_); }

  private:
    void add_governor(const ClockDomain &domain, const std::string &governor) {
        if (std::ranges::count(domain.governors, governor) == 0) {
            throw Error(
                Fault::not_found,
                formatted("there is no governor {} for {}", in_quotes(governor), cpus_text(domain.cpus)),
                "choose among " + joined(domain.governors, ", "));
        }
        settings_.push_back({{formatted("cpufreq/{}/scaling_governor", domain.name)}, domain.cpus, governor});
    }

    void add_turbo(const std::vector<ClockDomain> &domains, const std::string &value) {
        if (value != "on" && value != "off")
            throw Error(Fault::invalid, "turbo can't be " + in_quotes(value), "give on or off");
        for (const ClockDomain &domain : domains) {
            if (!domain.turbo) {
                if (value == "off") continue;
                throw Error(
                    Fault::unsupported,
                    formatted("the driver {} has no turbo for {}", domain.driver, cpus_text(domain.cpus)),
                    "look for the setting in the BIOS");
            }
            // While the machine's switch is off, the kernel refuses every write to a policy's.
            if (const std::string main_switch = knob_path(access_, "cpufreq/boost");
                !domain.turbo_is_everywhere && read_setting(main_switch) == "0") {
                if (value == "off") continue;
                throw Error(Fault::unsupported, "turbo is off for the whole machine",
                            "have root write 1 to " + main_switch);
            }
            const auto cpus = domain.turbo_is_everywhere ? access_.node().online_cpus() : domain.cpus;
            const bool is_set = (value == "on") != domain.turbo_knob.file.ends_with("no_turbo");
            settings_.push_back({domain.turbo_knob, cpus, is_set ? "1" : "0"});
            // The limits read lower while turbo is off. A later lease must not take those for the old ones.
            for (const ClockDomain &other :
                 domain.turbo_is_everywhere ? core_clocks(access_, cpus) : std::vector{domain}) {
                settings_.push_back({other.min_knob, other.cpus});
                settings_.push_back({other.max_knob, other.cpus});
            }
            if (domain.turbo_is_everywhere) return;
        }
    }

    static std::uint64_t checked_khz(const ClockDomain &domain, const std::string &place,
                                     const std::string &value, bool may_widen) {
        if (value == "lowest") return domain.lowest;
        if (value == "highest") return may_widen ? INT_MAX : domain.highest;
        const std::uint64_t khz = parse_unsigned(value).value_or(0);
        if (khz == 0 || khz > INT_MAX) {
            throw Error(Fault::invalid, in_quotes(value) + " is not a frequency",
                        "give a number of kHz, lowest or highest");
        }
        if (!domain.steps.empty() && (khz <= domain.steps.back() || domain.highest <= domain.steps.back())) {
            const auto distance = [&](std::uint64_t step) {
                return std::max(step, khz) - std::min(step, khz);
            };
            const std::uint64_t nearest = std::ranges::min(domain.steps, {}, distance);
            if (distance(nearest) < 50'000) return nearest;
            std::vector<std::string> steps(domain.steps.size());
            std::ranges::transform(domain.steps, steps.begin(), gigahertz);
            throw Error(Fault::invalid, formatted("{} can't run at {}", place, gigahertz(khz)),
                        "choose among " + joined(steps, ", "));
        }
        if (khz >= domain.lowest && (khz <= domain.highest || may_widen)) return khz;
        throw Error(Fault::invalid, formatted("{} can't run at {}", place, gigahertz(khz)),
                    formatted("choose from {} to {}", gigahertz(domain.lowest), gigahertz(domain.highest)));
    }

    void add_limits(const ClockDomain &domain, const std::string &place, const std::string *min,
                    const std::string *max, bool may_widen) {
        if (min == nullptr && max == nullptr) return;
        const std::uint64_t lower = min != nullptr ? checked_khz(domain, place, *min, may_widen) : domain.min;
        const std::uint64_t upper = max != nullptr ? checked_khz(domain, place, *max, may_widen) : domain.max;
        if (lower > upper && (max != nullptr || !may_widen)) {
            throw Error(Fault::invalid,
                        formatted("the minimum of {} would be {}, above its maximum of {}", place,
                                  gigahertz(lower), gigahertz(upper)),
                        "give both limits, the minimum no higher than the maximum");
        }
        if (min != nullptr) add_limit(domain, domain.min_knob, lower, *min == "highest");
        if (max != nullptr) add_limit(domain, domain.max_knob, upper, *max == "highest");
    }

    void add_limit(const ClockDomain &domain, Knob knob, std::uint64_t khz, bool may_be_narrowed) {
        const std::string wanted = std::to_string((khz + domain.khz_per_unit / 2) / domain.khz_per_unit);
        if (!knob.file.empty()) return settings_.push_back({knob, domain.cpus, wanted, "", may_be_narrowed});
        for (const int cpu : domain.cpus) {  // a package may have several dies
            knob.cpu = cpu;
            settings_.push_back({knob, domain.cpus, wanted});
        }
    }

    const RegisterAccess &access_;
    const std::vector<Change> &changes_;
    std::vector<Setting> settings_;
};

}  // namespace

std::vector<Setting> frequency_settings(const RegisterAccess &access, const std::vector<int> &cpus,
                                        const std::vector<Change> &changes,
                                        const OriginalLookup &original_of) {
    const auto is_of_uncore = [](const Change &change) { return change.name.starts_with("uncore"); };
    FrequencyPlanner planner(access, changes);
    if (!std::ranges::all_of(changes, is_of_uncore)) planner.add_cores(core_clocks(access, cpus));
    if (std::ranges::any_of(changes, is_of_uncore))
        planner.add_uncores(uncore_clocks(access, cpus, original_of, std::nullopt));
    return planner.take();
}

}  // namespace hwtally::daemon
