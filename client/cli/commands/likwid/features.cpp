#include <algorithm>

#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/lease.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/tuning/tuning.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "hwtally/registers.h"

namespace hwtally::cli::likwid {
namespace {

std::string_view state_on(const hwtally_feature &feature, std::uint32_t cpu, std::string_view on,
                          std::string_view off) {
    if (std::ranges::binary_search(items(feature.on_cpus), cpu)) return on;
    return std::ranges::binary_search(items(feature.off_cpus), cpu) ? off : no_value;
}

// LIKWID also has the name that the dynamic acceleration's bit got on later CPUs.
std::vector<std::pair<std::string_view, const hwtally_feature *>> named_features(
    const hwtally_features &features) {
    std::vector<std::pair<std::string_view, const hwtally_feature *>> named;
    for (const auto *feature : items(features)) {
        if (named.emplace_back(feature->name, feature).first == "DYN_ACCEL")
            named.emplace_back("TURBO_MODE", feature);
    }
    return named;
}

std::string feature_names(const hwtally_features &features) {
    std::string text = "Available features:\n";
    for (const auto &[name, feature] : named_features(features))
        text += formatted("\t{}{}\n", name, feature->is_switchable ? "*" : "");
    return text + "Modifiable features are marked with *\n";
}

std::string states_by_cpu(const hwtally_features &features) {
    std::string text = formatted("{:<22}", "Feature");
    for (const std::uint32_t cpu : items(features.cpus)) text += formatted("HWThread {}\t", cpu);
    for (const auto &[name, feature] : named_features(features)) {
        text += formatted("\n{:<21} ", name);
        for (const std::uint32_t cpu : items(features.cpus))
            text += formatted("{}\t", state_on(*feature, cpu, "on", "off"));
    }
    return text + "\n";
}

// As the first releases of LIKWID had it.
std::string states_of_first_cpu(const hwtally_features &features, const hwtally_node &node) {
    const std::uint32_t cpu = features.cpus.items[0];
    std::string text = rule() + labelled("CPU name:", node.cpu_name, 2) +
                       labelled("CPU core id:", std::to_string(cpu), 2) + rule();
    for (const auto *feature : items(features)) {
        text += labelled(formatted("{}:", feature->title),
                         feature->tells_support ? state_on(*feature, cpu, "supported", "not supported")
                                                : state_on(*feature, cpu, "enabled", "disabled"),
                         4);
    }
    return text + rule();
}

}  // namespace

int run_features(const Arguments &arguments) {
    std::optional<std::string> expression;
    std::vector<std::string> enabled, disabled;
    bool lists_names = false, lists_states = false;
    Flags flags("likwid-features", "features", "Shows the CPU's flags, and switches its prefetchers.",
                "  likwid-features -c 0-3 -l\n  likwid-features -c S0 -d HW_PREFETCHER,CL_PREFETCHER");
    flags.option("-c,--cpus", "EXPR", expression, "The CPUs (the first that is allowed)");
    flags.flag("-a,--all", lists_names, "List the names");
    flags.flag("-l,--list", lists_states, "Show the state on each CPU");
    flags.repeatable("-e,-s,--enable", "NAMES", enabled, "Switch these on");
    flags.repeatable("-d,-u,--disable", "NAMES", disabled, "Switch these off");
    flags.parse(arguments);

    std::vector<std::uint32_t> cpus = tuned_cpus(expression);
    if (!expression) cpus.resize(1);
    Arguments changes;
    std::string confirmation;
    for (const auto *lists : {&enabled, &disabled}) {
        for (const std::string &names : *lists) {
            changes.insert(changes.end(), {lists == &enabled ? "-e" : "-d", names});
            for (const auto name : split(names, ','))
                confirmation += formatted("{}: {}\n", printable(trimmed(name)),
                                          lists == &enabled ? "enabled" : "disabled");
        }
    }
    DaemonLink link;
    if (!changes.empty()) {
        change_settings({"features", {}, cli::run_features}, changes, cpus, link);
        print_text(confirmation);
        if (!lists_names && !lists_states) return 0;
    }
    const auto features =
        link.ask<hwtally_features>(hwtally_get_features, hwtally_numbers{cpus.size(), cpus.data()});
    if (lists_names) return print_text(feature_names(*features));
    require_a_state(*features);
    return print_text(lists_states
                          ? states_by_cpu(*features)
                          : states_of_first_cpu(*features, *link.ask<hwtally_node>(hwtally_get_node)));
}

}  // namespace hwtally::cli::likwid
