#include <cmath>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/tuning/tuning.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

using TypedFrequency = std::optional<std::string>;

// A bare number is GHz.
std::string kilohertz(const std::string &text) {
    std::string typed = lowercase(trimmed(text));
    if (typed == "lowest" || typed == "highest") return typed;
    const double khz = parse_amount(text, {{"ghz", 1e6}, {"mhz", 1e3}, {"khz", 1}, {"", 1e6}});
    if (khz >= 1e3 && khz <= 1e8) return std::to_string(std::llround(khz));
    throw Error(Fault::usage, in_quotes(text) + " is not a frequency from 1 MHz to 100 GHz",
                "write it like 2.4, 2.4GHz or 2400MHz; or lowest, or highest");
}

struct LimitOptions {
    TypedFrequency both, min, max;

    void add_changes(const std::string &prefix, std::vector<NamedChange> &changes) const {
        refuse_if(both && (min || max), "a fixed frequency sets both limits", "give it, or the limits");
        if (both || min) changes.push_back({prefix + "min_khz", kilohertz(both ? *both : *min)});
        if (both || max) changes.push_back({prefix + "max_khz", kilohertz(both ? *both : *max)});
    }
};

Document clocks_document(const hwtally_clock_domain *domain) {
    return {{"name", domain->name},
            {"driver", domain->driver},
            {"cpus", numbers(domain->cpus)},
            {"min_khz", or_null(domain->min_khz)},
            {"max_khz", or_null(domain->max_khz)},
            {"current_khz", or_null(domain->current_khz)},
            {"lowest_khz", or_null(domain->lowest_khz)},
            {"highest_khz", or_null(domain->highest_khz)}};
}

Document core_clocks_document(const hwtally_clock_domain *domain) {
    const std::string_view turbo = domain->turbo;
    Document document = clocks_document(domain);
    document.update({{"steps_khz", numbers(domain->steps_khz)},
                     {"governor", domain->governor},
                     {"governors", strings(domain->governors)},
                     {"turbo", turbo.empty() ? Document() : Document(turbo == "on")}});
    return document;
}

Document frequencies_document(DaemonLink &link, hwtally_numbers cpus) {
    const auto all = link.ask<hwtally_frequencies>(hwtally_get_frequencies, cpus);
    const hwtally_error *of_cores = all->cores.obstacle, *of_uncores = all->uncores.obstacle;
    if (of_cores != nullptr && of_uncores != nullptr)
        throw Error(Fault::unsupported, of_cores->cause, of_cores->remedy);
    return new_document("frequencies",
                        {{"cores", array_of(items(all->cores), core_clocks_document)},
                         {"cores_reason", or_null(of_cores == nullptr ? nullptr : of_cores->cause)},
                         {"uncores", array_of(items(all->uncores), clocks_document)},
                         {"uncores_reason", or_null(of_uncores == nullptr ? nullptr : of_uncores->cause)}});
}

}  // namespace

int run_frequency(const Arguments &arguments) {
    CommandLine line(
        "frequency",
        "Shows and sets the clocks of the cores and the uncore. The daemon restores every change. A "
        "frequency is in GHz unless it has a unit, or is lowest or highest.",
        "  hwtally frequency\n"
        "  hwtally frequency -f 2.0 --turbo off -- ./app\n"
        "  hwtally frequency -c S0 -g performance --uncore highest --for 10min\n"
        "  hwtally frequency --undo");
    TypedFrequency governor, turbo;
    LimitOptions cores, uncore;
    line.option("-g,--governor", "NAME", governor, "Set the governor");
    line.option("-f,--freq", "F", cores.both, "Set both limits");
    line.option("-x,--min", "F", cores.min, "Set the lower limit");
    line.option("-y,--max", "F", cores.max, "Set the upper limit");
    line.option("-t,--turbo", "on|off", turbo, "Allow or forbid turbo; with most drivers, on the whole node");
    line.option("--uncore", "F", uncore.both, "Set both limits of the uncore, in the CPUs' sockets");
    line.option("--uncore-min,--umin", "F", uncore.min, "Set its lower limit");
    line.option("--uncore-max,--umax", "F", uncore.max, "Set its upper limit");
    const auto changes = [&] {
        std::vector<NamedChange> all;
        if (governor) all.push_back({"governor", *governor});
        cores.add_changes("", all);
        if (turbo) {
            const std::string value = turbo == "1" ? "on" : turbo == "0" ? "off" : lowercase(*turbo);
            refuse_if(value != "on" && value != "off", "--turbo takes on or off", "or give 1 or 0");
            all.push_back({"turbo", value});
        }
        uncore.add_changes("uncore_", all);
        return all;
    };
    return run_tuning(line, arguments, {changes, frequencies_document, true});
}

}  // namespace hwtally::cli
