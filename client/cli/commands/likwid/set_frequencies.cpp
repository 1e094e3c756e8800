#include <algorithm>

#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/lease.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "hwtally/registers.h"

namespace hwtally::cli::likwid {
namespace {

std::string gigahertz(std::uint64_t khz) {
    if (khz == 0) return std::string(no_value);
    return formatted("{}{}", static_cast<double>(khz) / 1e6, khz % 1'000'000 == 0 ? ".0" : "");
}

const hwtally_clock_domain &first_core_clock(const hwtally_frequencies &clocks) {
    if (clocks.cores.count != 0) return *clocks.cores.items[0];
    throw Error(Fault::unsupported, clocks.cores.obstacle->cause, clocks.cores.obstacle->remedy);
}

std::string present_clocks(const hwtally_frequencies &clocks, const std::vector<std::uint32_t> &cpus,
                           const hwtally_sockets &sockets) {
    if (clocks.uncores.count == 0) first_core_clock(clocks);
    std::string text = "Current CPU frequencies:\n";
    for (const std::uint32_t cpu : cpus) {
        for (const auto *clock : items(clocks.cores)) {
            if (std::ranges::count(items(clock->cpus), cpu) == 0) continue;
            const std::string_view turbo = clock->turbo;
            text += formatted("HWThread {}: governor {:>12} min/cur/max {}/{}/{} GHz Turbo {}\n", cpu,
                              clock->governor, gigahertz(clock->min_khz), gigahertz(clock->current_khz),
                              gigahertz(clock->max_khz),
                              turbo == "on"    ? "1"
                              : turbo == "off" ? "0"
                                               : no_value);
        }
    }
    if (clocks.uncores.count == 0) return text + "\nNo support for Uncore frequencies\n";
    text += "\nCurrent Uncore frequencies:\n";
    for (const auto *clock : items(clocks.uncores)) {
        for (const auto *socket : items(sockets)) {
            if (clock->cpus.count == 0 || std::ranges::count(items(socket->cpus), clock->cpus.items[0]) == 0)
                continue;
            text += formatted("Socket {}: min/max {}/{} GHz\n", socket->id, gigahertz(clock->min_khz),
                              gigahertz(clock->max_khz));
        }
    }
    return text;
}

// A driver without fixed steps takes any value between the two that are given.
std::string offered_clocks(const hwtally_clock_domain &clock) {
    std::vector<std::uint64_t> steps(clock.steps_khz.items, clock.steps_khz.items + clock.steps_khz.count);
    if (steps.empty()) steps = {clock.lowest_khz, clock.highest_khz};
    std::ranges::sort(steps);
    std::vector<std::string> texts(steps.size());
    std::ranges::transform(steps, texts.begin(), gigahertz);
    return "Available frequencies:\n" + joined(texts, " ") + "\n";
}

// As LIKWID's -reset; turbo is left alone where the driver has no switch for it.
Arguments reset_of_cores(const hwtally_clock_domain &clock) {
    Arguments changes{"-x", "lowest", "-y", "highest", "-g", "performance"};
    if (const std::string_view turbo = clock.turbo; turbo == "on" || turbo == "off")
        changes.insert(changes.end(), {"-t", "off"});
    return changes;
}

}  // namespace

int run_set_frequencies(const Arguments &arguments) {
    std::optional<std::string> expression, governor, both, min, max, turbo, uncore_min, uncore_max;
    bool prints = false, lists_clocks = false, lists_governors = false, resets = false, resets_uncore = false;
    Flags flags("likwid-setFrequencies", "frequency",
                "Shows and sets the clocks of the cores and the uncore, in GHz.",
                "  likwid-setFrequencies -p\n  likwid-setFrequencies -c S0 -f 2.0 -t 0");
    flags.option("-c", "EXPR", expression, "The CPUs (all that are allowed)");
    flags.option("-g", "NAME", governor, "Set the governor");
    flags.option("-f,--freq", "F", both, "Set both limits");
    flags.option("-x,--min", "F", min, "Set the lower limit");
    flags.option("-y,--max", "F", max, "Set the upper limit");
    flags.option("-t,--turbo", "0|1", turbo, "Forbid or allow turbo");
    flags.option("--umin", "F", uncore_min, "Set the uncore's lower limit");
    flags.option("--umax", "F", uncore_max, "Set its upper limit");
    flags.flag("-reset", resets, "Set the widest limits and the governor performance, and forbid turbo");
    flags.flag("-ureset", resets_uncore, "Set the uncore's widest limits");
    flags.flag("-p", prints, "Show the settings");
    flags.flag("-l", lists_clocks, "List the frequencies");
    flags.flag("-m", lists_governors, "List the governors");
    flags.parse_or_help(arguments);

    refuse_if((resets && (governor || both || min || max || turbo)) ||
                  (resets_uncore && (uncore_min || uncore_max)),
              "a reset and another setting contradict each other", "give them in two calls");
    const std::vector<std::uint32_t> cpus = tuned_cpus(expression);
    DaemonLink link;
    const auto clocks = [&] {
        return link.ask<hwtally_frequencies>(hwtally_get_frequencies,
                                             hwtally_numbers{cpus.size(), cpus.data()});
    };
    Arguments changes = resets ? reset_of_cores(first_core_clock(*clocks())) : Arguments();
    if (resets_uncore) changes.insert(changes.end(), {"--umin", "lowest", "--umax", "highest"});
    for (const auto &[flag, value] : {std::pair{"-g", governor},
                                      {"-f", both},
                                      {"-x", min},
                                      {"-y", max},
                                      {"-t", turbo},
                                      {"--umin", uncore_min},
                                      {"--umax", uncore_max}}) {
        if (value) changes.insert(changes.end(), {flag, *value});
    }
    refuse_if(changes.empty() && !prints && !lists_clocks && !lists_governors,
              "there is nothing to show or to set", "see 'likwid-setFrequencies -h'");
    if (!changes.empty()) change_settings({"frequency", {}, run_frequency}, changes, cpus, link);
    if (prints) print_text(present_clocks(*clocks(), cpus, *link.ask<hwtally_sockets>(hwtally_get_power)));
    if (lists_clocks) print_text(offered_clocks(first_core_clock(*clocks())));
    if (lists_governors)
        print_text("Available governors:\n" + joined(strings(first_core_clock(*clocks()).governors), " ") +
                   "\n");
    return 0;
}

}  // namespace hwtally::cli::likwid
