#include "daemon/events/pmu.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {

std::optional<PmuField> PmuField::parse(std::string_view format) {
    constexpr std::array<std::string_view, 3> word_names{"config", "config1", "config2"};
    const auto parts = split(format, ':');
    const auto *word = std::find(word_names.begin(), word_names.end(), parts.front());
    const auto bits = parse_range_list(parts.back());
    if (parts.size() != 2 || word == word_names.end() || !bits) return std::nullopt;
    PmuField field{static_cast<std::size_t>(word - word_names.begin())};
    for (const int bit : *bits) {
        if (bit >= 64) return std::nullopt;
        field.mask |= std::uint64_t{1} << bit;
    }
    return field;
}

bool PmuField::store(std::uint64_t value, ConfigWords &config) const {
    config.at(word) &= ~mask;
    for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1, value >>= 1) {
        if ((value & 1) != 0) config.at(word) |= rest & -rest;
    }
    return value == 0;
}

bool Pmu::lacks_common_event(std::uint64_t config) const {
    constexpr std::uint64_t last_in_every_kernel = 0x38;
    if (!aliases.contains("cpu_cycles") || config == 0 || config > last_in_every_kernel) return false;
    return std::ranges::none_of(aliases, [&](const auto &alias) {
        const std::string_view terms = alias.second.terms;
        return parse_unsigned(terms.substr(terms.find('=') + 1), 0) == config;
    });
}

Pmus::Pmus(const FileRoots &roots)
    : folder_(roots.sys + "/bus/event_source/devices"), names_(names_in(folder_)) {
    for (const auto &name : names_) {
        if (name != "cpu" && access(formatted("{}/{}/cpus", folder_, name).c_str(), F_OK) != 0) continue;
        if (auto core = find(name)) {
            core->is_core = true;
            cores_.push_back(std::move(*core));
        }
    }
    std::ranges::sort(cores_, {}, &Pmu::type);  // P-cores first
}

Pmus::Pmus(const std::vector<Pmu> &pmus) {
    for (const Pmu &pmu : pmus) add(pmu);
}

void Pmus::add(const Pmu &pmu) {
    names_.push_back(pmu.name);
    (pmu.is_core ? cores_ : described_).push_back(pmu);
}

std::string Pmus::family_of(const std::string &name) {
    const auto end = name.find_last_not_of("0123456789");
    return end != std::string::npos && name[end] == '_' ? name.substr(0, end) : name;
}

std::vector<Pmu> Pmus::instances(std::string_view name) const {
    if (auto pmu = find(name)) return {std::move(*pmu)};
    std::vector<Pmu> found;
    for (const std::string &listed : names_) {
        if (family_of(listed) != name) continue;
        const bool is_described = std::ranges::count(described_, listed, &Pmu::name) != 0;
        auto pmu = is_described ? find(listed) : read(listed, found.empty());
        if (pmu && !pmu->cpumask.empty()) found.push_back(std::move(*pmu));
    }
    return found;
}

std::optional<Pmu> Pmus::find(std::string_view name) const {
    for (const auto *known : {&cores_, &described_}) {
        if (const auto pmu = std::ranges::find(*known, name, &Pmu::name); pmu != known->end()) return *pmu;
    }
    // Only a listed name becomes a path.
    if (std::find(names_.begin(), names_.end(), name) == names_.end()) return std::nullopt;
    // A request names the same one for event after event. Its CPUs can change, so it is kept only for a
    // moment.
    thread_local struct {
        std::string folder;
        std::optional<Pmu> pmu;
        std::chrono::steady_clock::time_point until;
    } latest;
    const auto now = std::chrono::steady_clock::now();
    if (now >= latest.until || latest.folder != folder_ || !latest.pmu || latest.pmu->name != name)
        latest = {folder_, read(std::string(name), true), now + std::chrono::milliseconds(2)};
    return latest.pmu;
}

std::optional<Pmu> Pmus::read(const std::string &name, bool with_terms) const {
    const std::string folder = formatted("{}/{}", folder_, name);
    const auto type = parse_unsigned(read_setting(folder + "/type"));
    if (!type) return std::nullopt;

    Pmu pmu{name, static_cast<std::uint32_t>(*type)};
    pmu.cpumask = read_range_list(folder + "/cpumask");
    pmu.cpus = read_range_list(folder + (pmu.cpumask.empty() ? "/cpus" : "/associated_cpus"));
    if (!with_terms) return pmu;
    for (const auto &field : names_in(folder + "/format")) {
        if (const auto parsed = PmuField::parse(read_setting(formatted("{}/format/{}", folder, field)))) {
            pmu.fields[field] = *parsed;
        }
    }
    for (const auto &alias : names_in(folder + "/events")) {
        if (contains(alias, ".")) continue;  // NAME.unit, NAME.scale and the like
        const std::string path = formatted("{}/events/{}", folder, alias);
        pmu.aliases[alias] = {read_setting(path), read_setting(path + ".unit"),
                              parse_real(read_setting(path + ".scale")).value_or(1)};
    }
    return pmu;
}

}  // namespace hwtally::daemon
