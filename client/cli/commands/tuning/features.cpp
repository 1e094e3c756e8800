#include <algorithm>

#include "client/cli/commands/tuning/tuning.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

Document features_document(DaemonLink &link, hwtally_numbers cpus, bool names_only) {
    const auto features = link.ask<hwtally_features>(hwtally_get_features, cpus);
    if (!names_only) require_a_state(*features);
    const auto describe = [&](const hwtally_feature *feature) -> Document {
        const bool is_whole = feature->on_cpus.count + feature->off_cpus.count == features->cpus.count;
        const char *reason =
            feature->obstacle != nullptr ? feature->obstacle->cause : "this kind of core lacks it";
        return {{"name", feature->name},
                {"title", feature->title},
                {"switchable", feature->is_switchable},
                {"on", numbers(feature->on_cpus)},
                {"off", numbers(feature->off_cpus)},
                {"reason", or_null(is_whole ? nullptr : reason)},
                {"tells_support", feature->tells_support}};
    };
    return new_document("features", {{"cpu_name", link.ask<hwtally_node>(hwtally_get_node)->cpu_name},
                                     {"cpus", numbers(features->cpus)},
                                     {"features", array_of(items(*features), describe)},
                                     {"names_only", names_only}});
}

}  // namespace

void require_a_state(const hwtally_features &features) {
    const auto is_unread = [](const auto *feature) {
        return feature->on_cpus.count + feature->off_cpus.count == 0;
    };
    const hwtally_error *obstacle = features.count == 0 ? nullptr : features.items[0]->obstacle;
    if (obstacle != nullptr && std::ranges::all_of(items(features), is_unread))
        throw Error(Fault::unsupported, obstacle->cause, obstacle->remedy);
}

int run_features(const Arguments &arguments) {
    CommandLine line("features",
                     "Shows the CPU's flags, and switches its prefetchers. The daemon restores every change.",
                     "  hwtally features\n"
                     "  hwtally features -d HW_PREFETCHER -- ./app\n"
                     "  hwtally features -c S0 -d all --for 10min\n"
                     "  hwtally features --undo");
    std::vector<std::string> enabled, disabled;
    bool names_only = false, lists = false;
    line.repeatable("-e,--enable", "NAMES", enabled,
                    "Switch on these prefetchers, with commas between them, or all");
    line.repeatable("-d,-u,--disable", "NAMES", disabled, "Switch them off");
    line.flag("-l,--list", lists, "Show the state of each feature (the default)");
    line.flag("-a,--all", names_only, "Show only the names, which needs no access to registers");
    const auto changes = [&] {
        std::vector<NamedChange> all;
        for (const auto *lists_of_names : {&enabled, &disabled}) {
            for (const std::string &names : *lists_of_names) {
                for (const auto name : split(names, ','))
                    all.push_back({std::string(trimmed(name)), lists_of_names == &enabled ? "on" : "off"});
            }
        }
        return all;
    };
    const auto show = [&](DaemonLink &link, hwtally_numbers cpus) {
        return features_document(link, cpus, names_only);
    };
    return run_tuning(line, arguments, {changes, show});
}

}  // namespace hwtally::cli
