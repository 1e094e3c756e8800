#include "daemon/registers/features.hpp"

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/messages/encode.hpp"

namespace hwtally::daemon {
namespace {

struct PlacedFeature {
    const Msr *msr;
    const FeatureBit *bit;

    bool is_switchable() const { return (msr->writable & bit->mask) != 0; }
};

std::vector<PlacedFeature> features_here(const RegisterAccess &access) {
    if (access.table().model.empty()) throw access.unknown_model();
    std::vector<PlacedFeature> features;
    for (const Msr &msr : access.table().msrs) {
        if (msr.needs_cpuid && !access.has(*msr.needs_cpuid)) continue;
        for (const FeatureBit &bit : msr.features) features.push_back({&msr, &bit});
    }
    if (!features.empty()) return features;
    throw Error(Fault::unsupported,
                formatted("this CPU ({}) has no register to control its prefetchers", access.node().cpu_id()),
                "look for the settings in the BIOS");
}

std::vector<int> cpus_having(const Msr &msr, std::vector<int> cpus, const Node &node) {
    for (const Pmu &core : node.pmus().cores()) {
        if (core.name != msr.not_on) continue;
        const std::vector<int> lacking = node.cpus_of(core);
        std::erase_if(cpus, [&](int cpu) { return std::ranges::binary_search(lacking, cpu); });
    }
    return cpus;
}

Error not_switchable(const std::string &name, const std::vector<PlacedFeature> &features) {
    std::vector<std::string> names;
    bool exists = false;
    for (const PlacedFeature &feature : features) {
        if (feature.is_switchable()) names.push_back(feature.bit->name);
        exists |= feature.bit->name == name;
    }
    return {exists ? Fault::unsupported : Fault::not_found,
            exists ? name + " can only be shown" : "this CPU has no prefetcher " + in_quotes(name),
            names.empty() ? "nothing can be switched on this CPU" : "choose among " + joined(names, ", ")};
}

}  // namespace

void read_features(const RegisterAccess &access, const std::vector<int> &cpus,
                   const std::optional<Error> &obstacle, v1::GetFeaturesResponse &response) {
    for (const auto &feature : features_here(access)) {
        const auto &[msr, bit] = feature;
        v1::Feature &state = *response.add_features();
        state.set_name(bit->name);
        state.set_title(bit->title);
        state.set_is_switchable(feature.is_switchable());
        state.set_tells_support(bit->tells_support);
        if (obstacle) encode(*obstacle, *state.mutable_obstacle());
        if (obstacle) continue;
        const bool can_be_on = !msr->on_needs_cpuid || access.has(*msr->on_needs_cpuid);
        for (const int cpu : cpus_having(*msr, cpus, access.node())) {
            try {
                const bool is_set = (access.peek(cpu, msr->address) & bit->mask) != 0;
                can_be_on &&is_set != bit->is_inverted ? state.add_on_cpus(cpu) : state.add_off_cpus(cpu);
            } catch (const Error &error) {
                if (!state.has_obstacle()) encode(error, *state.mutable_obstacle());
            }
        }
    }
}

std::vector<Setting> feature_settings(const RegisterAccess &access, const std::vector<int> &cpus,
                                      const Change &change) {
    const auto features = features_here(access);
    const auto is_meant = [&](const PlacedFeature &feature) {
        return feature.is_switchable() && (change.name == "ALL" || feature.bit->name == change.name);
    };
    if (std::ranges::none_of(features, is_meant)) throw not_switchable(change.name, features);
    if (change.value != "on" && change.value != "off") {
        throw Error(Fault::invalid, formatted("{} can't be {}", change.name, in_quotes(change.value)),
                    "give on or off");
    }

    std::vector<Setting> settings;
    for (const auto &feature : features) {
        if (!is_meant(feature)) continue;
        const auto &[msr, bit] = feature;
        const char *wanted = (change.value == "on") != bit->is_inverted ? "1" : "0";
        for (const int cpu : cpus_having(*msr, cpus, access.node())) {
            // Each of them is written, since they may have bits of their own, as in a virtual machine.
            const auto sharing = access.cpus_sharing(*msr, cpu);
            for (const int sharer : sharing)
                settings.push_back(
                    {{.cpu = sharer, .address = msr->address, .mask = bit->mask}, sharing, wanted});
        }
    }
    if (!settings.empty()) return settings;
    throw Error(Fault::unsupported, formatted("the cores of {} have no {}", cpus_text(cpus), change.name),
                "'hwtally features' shows which have it");
}

}  // namespace hwtally::daemon
