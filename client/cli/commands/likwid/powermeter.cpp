#include <algorithm>
#include <cstdio>

#include "client/cli/commands/likwid/count_tables.hpp"
#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/power/power.hpp"
#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/json_value.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "hwtally/registers.h"

namespace hwtally::cli::likwid {
namespace {

std::string_view rapl_name(std::string_view domain) {
    constexpr std::pair<std::string_view, std::string_view> names[] = {
        {"package", "PKG"}, {"core", "PP0"},      {"graphics", "PP1"},     {"uncore", "PP1"},
        {"dram", "DRAM"},   {"psys", "PLATFORM"}, {"platform", "PLATFORM"}};
    for (const auto &[ours, theirs] : names) {
        if (domain.starts_with(ours)) return theirs;
    }
    return domain;
}

std::string domain_lines(const std::string &name, const JsonValue &domain) {
    const JsonValue energy = domain["energy"];
    if (!energy["value"]) print_warning(name + " has no value, as " + energy["reason"].text());
    return formatted("Domain {}:\nEnergy consumed: {} Joules\nPower consumed: {} Watt\n", rapl_name(name),
                     CountStyle().cell(energy["value"].number()),
                     CountStyle().cell(domain["power"]["value"].number()));
}

std::string consumption_text(const JsonValue &report) {
    std::vector<std::string> sockets;
    for (const JsonValue &socket : report["sockets"].items()) {
        std::string text = formatted("Measure for socket {} on CPU {}\n", socket["socket"].text(),
                                     socket["cpus"].indices().at(0));
        for (const auto &[name, domain] : socket["domains"].members()) text += domain_lines(name, domain);
        if (const JsonValue platform = report["total"]["platform"]; platform && sockets.empty())
            text += domain_lines("platform", platform);
        sockets.push_back(text);
    }
    return rule() + formatted("Runtime: {:g} s\n", report["elapsed_s"].real()) + joined(sockets, "\n") +
           rule();
}

std::string power_limits_text(const std::vector<JsonValue> &sockets) {
    std::vector<std::pair<std::string, std::string>> domains;
    for (const JsonValue &socket : sockets) {
        for (const JsonValue &limit : socket["limits"].items()) {
            const std::string name(rapl_name(limit["domain"].text()));
            auto same = std::ranges::find(domains, name, [](const auto &domain) { return domain.first; });
            if (same == domains.end()) same = domains.insert(same, {name, ""});
            same->second +=
                formatted("Socket {} limit {}: {:g} Watt{}\n", socket["socket"].text(), limit["name"].text(),
                          limit["watts"].real(), limit["enabled"].is_true() ? "" : ", not in force");
        }
    }
    std::string text;
    for (const auto &[name, lines] : domains)
        text += formatted("Info for RAPL domain {}:\n{}\n", name, lines);
    return text.empty() ? "The kernel tells no power limits here.\n\n" : text;
}

double khz_as_mhz(std::uint64_t khz) {
    return static_cast<double>(khz) / 1000;
}

// MachineState reads them all if the base clock is there, and none if the output begins with these words.
std::string clocks_text(const hwtally_clock_domains &cores, const hwtally_machine &machine) {
    const std::string_view source = machine.clock_source == nullptr ? "" : machine.clock_source;
    if ((source != "base" && source != "model name") || cores.count == 0 || cores.items[0]->lowest_khz == 0) {
        print_warning(
            "Cannot gather values for the clocks: the kernel does not tell the base and lowest one here");
        return "";
    }
    const hwtally_clock_domain &core = *cores.items[0];
    std::string text = formatted("Base clock:\t{:.2f} MHz\nMinimal clock:\t{:.2f} MHz\n", machine.clock_mhz,
                                 khz_as_mhz(core.lowest_khz));
    // The kernel tells only the step for one busy core. A driver with a list of steps may hide even that.
    if (core.steps_khz.count == 0 && khz_as_mhz(core.highest_khz) > machine.clock_mhz)
        text += formatted("Turbo Boost Steps:\nC0 {:.2f} MHz\n", khz_as_mhz(core.highest_khz));
    return text + rule();
}

std::string energy_bias_text(int cpu) {
    const std::string bias =
        read_setting(formatted("{}/devices/system/cpu/cpu{}/power/energy_perf_bias", FileRoots().sys, cpu));
    return bias.empty() ? ""
                        : formatted("Performance energy bias: {} (0 is fastest, 15 saves most)\n\n", bias);
}

// Of LIKWID's lines, those that the kernel has an answer to.
std::string information_text(const std::vector<JsonValue> &sockets, const hwtally_machine &machine) {
    DaemonLink link;
    const std::vector<int> of_first =
        sockets.empty() ? std::vector<int>() : sockets.front()["cpus"].indices();
    const std::vector<std::uint32_t> cpus(of_first.begin(), of_first.end());
    const auto clocks =
        link.ask<hwtally_frequencies>(hwtally_get_frequencies, hwtally_numbers{cpus.size(), cpus.data()});
    std::string text = clocks_text(clocks->cores, machine) + power_limits_text(sockets);
    if (clocks->uncores.count != 0) {
        const hwtally_clock_domain &uncore = *clocks->uncores.items[0];
        text += formatted(
            "Info about Uncore:\nMinimal Uncore frequency: {:g} MHz\nMaximal Uncore frequency: {:g} MHz\n\n",
            khz_as_mhz(uncore.min_khz), khz_as_mhz(uncore.max_khz));
    }
    if (!of_first.empty()) text += energy_bias_text(of_first.front());
    return text + rule();
}

// A core's sensor has a line for each of its threads.
std::string thermal_text(const std::vector<JsonValue> &sockets, const Topology &topology,
                         bool in_fahrenheit) {
    std::string text;
    for (const JsonValue &socket : sockets) {
        const std::vector<int> members = socket["cpus"].indices();
        for (const JsonValue &read : socket["temperatures"].items()) {
            const double celsius = read["celsius"].real();
            std::vector<std::string> places;
            for (const auto *cpu : topology.cpus()) {
                if (read["sensor"].text() == formatted("Core {}", cpu->core_id) &&
                    std::ranges::count(members, cpu->number) != 0)
                    places.push_back(formatted("HWThread {}", cpu->number));
            }
            if (places.empty()) places.emplace_back(read["sensor"].text());
            for (const std::string &place : places) {
                text += formatted("Socket {} {}: {:g} {}\n", socket["socket"].text(), place,
                                  in_fahrenheit ? celsius * 1.8 + 32 : celsius, in_fahrenheit ? 'F' : 'C');
            }
        }
    }
    if (text.empty()) {
        throw Error(Fault::unsupported, "the kernel tells no CPU temperatures here",
                    "load the module coretemp or k10temp; virtual machines have no sensors");
    }
    return "Current HW thread temperatures:\n" + text + rule();
}

int count_clock_and_energy(const std::optional<std::string> &sockets, const Arguments &length) {
    std::vector<std::string> domains;
    for (const int socket : parse_range_list(sockets.value_or("")).value_or(std::vector<int>()))
        domains.push_back(formatted("S{}", socket));
    refuse_if(sockets && domains.empty(), "-c takes a list of sockets", "write it like 0 or 0-1,3");
    Arguments arguments{"-g", "ENERGY", "-c", sockets ? joined(domains, "@") : "N"};
    arguments.insert(arguments.end(), length.begin(), length.end());
    return run_perfctr(arguments);
}

}  // namespace

int run_powermeter(const Arguments &arguments) {
    std::optional<std::string> sockets, duration;
    bool shows_limits = false, with_clock = false, in_celsius = false, in_fahrenheit = false;
    Arguments length;
    Flags flags("likwid-powermeter", "power",
                "Measures the energy of each socket, while a program runs or for a time.",
                "  likwid-powermeter ./app\n  likwid-powermeter -c 0 -s 10s\n  likwid-powermeter -t");
    flags.option("-c", "LIST", sockets, "These sockets alone");
    flags.option("-s", "TIME", duration, "Measure for this long (2s)");
    flags.flag("-i,--info", shows_limits, "Show the clocks' ranges and the power limits");
    flags.flag("-t", in_celsius, "Show the temperatures");
    flags.flag("-f", in_fahrenheit, "The same, in Fahrenheit");
    flags.flag("-p", with_clock, "Add each CPU's clock and CPI, in the tables of likwid-perfctr");
    flags.needless("-M", "MODE", "the daemon does all measuring");
    flags.program(length);
    flags.parse(arguments);

    const bool shows_temperatures = in_celsius || in_fahrenheit;
    const bool measures = duration || !length.empty() || with_clock || (!shows_limits && !shows_temperatures);
    if (!length.empty()) length.insert(length.begin(), "--");
    if (measures && (duration || length.empty()))
        length.insert(length.begin(), {"-S", duration.value_or("2s")});
    if (with_clock && !shows_limits && !shows_temperatures) return count_clock_and_energy(sockets, length);
    refuse_if(with_clock, "-p measures, while -i, -t and -f show the present state",
              "give them in two calls");

    Arguments native = measures ? length : Arguments{"-i"};
    if (sockets) native.insert(native.begin(), {"-c", *sockets});
    const Topology topology;
    const std::string banner = CpuFacts::of_this_machine(topology).banner();
    if (measures) print_text(banner);
    return measure_power(native, [&](Output &, const Document &document) {
        const JsonValue report(document);
        const std::string information =
            shows_limits ? information_text(report["sockets"].items(), topology.machine()) : "";
        print_text((measures ? consumption_text(report) : banner) + information);
        if (shows_temperatures) print_text(thermal_text(report["sockets"].items(), topology, in_fahrenheit));
        for (const std::string &note : report["notes"].texts())
            std::fprintf(stderr, "hwtally: note: %s\n", printable(note).c_str());
        for (const std::string &warning : report["warnings"].texts()) print_warning(warning);
    });
}

}  // namespace hwtally::cli::likwid
