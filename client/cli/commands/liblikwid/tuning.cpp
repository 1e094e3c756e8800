// Clocks, power limits and temperatures.
#include <algorithm>
#include <cmath>

#include "client/cli/commands/liblikwid/requests.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "hwtally/registers.h"

namespace hwtally::cli::liblikwid {
namespace {

const hwtally_socket &socket_with(const hwtally_sockets &sockets, int cpu) {
    for (const hwtally_socket *socket : items(sockets)) {
        if (std::ranges::count(numbers(socket->cpus), cpu) != 0) return *socket;
    }
    throw Error(Fault::invalid, formatted("CPU {} is not online", cpu), "choose one that is");
}

bool can_count(DaemonLink &link, const char *event) {
    try {
        return GroupChoice{event}.resolve(link)->events.items[0]->obstacle == nullptr;
    } catch (const Error &error) {
        if (error.fault() == Fault::unavailable) throw;
        return false;
    }
}

}  // namespace

void describe_clock(Call &call) {
    const auto cpu = static_cast<std::uint32_t>(call.request.integer());
    const auto all =
        call.daemon().link.ask<hwtally_frequencies>(hwtally_get_frequencies, hwtally_numbers{1, &cpu});
    const hwtally_clock_domains &clocks = call.request.integer() != 0 ? all->uncores : all->cores;
    if (clocks.count == 0) throw Error(Fault::unsupported, clocks.obstacle->cause, clocks.obstacle->remedy);
    const hwtally_clock_domain &clock = *clocks.items[0];
    std::vector<std::string> steps;
    for (const std::uint32_t khz : items(clock.steps_khz)) steps.push_back(std::to_string(khz));
    if (steps.empty()) steps = {std::to_string(clock.lowest_khz), std::to_string(clock.highest_khz)};
    call.reply.add(clock.current_khz, clock.min_khz, clock.max_khz, clock.lowest_khz, clock.highest_khz,
                   clock.turbo, clock.governor, joined(strings(clock.governors), " "), joined(steps, " "));
}

// For as long as likwid-setFrequencies would.
void change_clock(Call &call) {
    Connection &daemon = call.daemon();
    const int cpu = call.request.integer();
    std::vector<std::uint32_t> cpus{static_cast<std::uint32_t>(cpu)};
    if (call.request.integer() != 0) {
        const auto sockets = daemon.link.ask<hwtally_sockets>(hwtally_get_power);
        const auto all = items(socket_with(*sockets, cpu).cpus);
        cpus.assign(all.begin(), all.end());
    }
    const std::string setting = call.request.text(), value = call.request.text();
    const hwtally_change change{setting.c_str(), value.c_str()};
    const bool is_admin = std::ranges::count(strings(daemon.lookup.node().caller_rights), "administer") != 0;
    daemon.link.ask<hwtally_lease>(hwtally_begin_lease, hwtally_numbers{cpus.size(), cpus.data()}, &change, 1,
                                   is_admin ? HWTALLY_TERM_LASTING : HWTALLY_TERM_USUAL, 0);
}

void describe_power(Call &call) {
    // In the order of PowerType.
    constexpr std::pair<const char *, std::string_view> domains[] = {{"power/energy-pkg/", "package"},
                                                                     {"power/energy-cores/", "cores"},
                                                                     {"power/energy-gpu/", "graphics"},
                                                                     {"power/energy-ram/", "dram"},
                                                                     {"power/energy-psys/", "platform"}};
    DaemonLink &link = call.daemon().link;
    const auto sockets = link.ask<hwtally_sockets>(hwtally_get_power);
    const hwtally_socket &socket = socket_with(*sockets, call.request.integer());
    for (const auto &[event, domain] : domains) {
        hwtally_power_limit found{.watts = NAN};
        for (const hwtally_power_limit *limit : std::span(socket.limits, socket.limit_count)) {
            if (limit->domain == domain && std::string_view(limit->name) == "long_term") found = *limit;
        }
        call.reply.add(can_count(link, event) ? event : "", found.watts,
                       found.window_s > 0 ? found.window_s : NAN, found.is_enabled);
    }
}

void read_temperature(Call &call) {
    const int cpu = call.request.integer();
    const auto sockets = call.daemon().link.ask<hwtally_sockets>(hwtally_get_power);
    const hwtally_socket &socket = socket_with(*sockets, cpu);
    const std::string name =
        "Core " + read_setting(formatted("/sys/devices/system/cpu/cpu{}/topology/core_id", cpu));
    for (const hwtally_temperature *sensor : std::span(socket.temperatures, socket.temperature_count)) {
        if (sensor->sensor == name) return call.reply.add(sensor->celsius);
    }
    throw Error(Fault::unsupported, formatted("the core of CPU {} has no temperature sensor", cpu),
                "'hwtally power' shows those that there are");
}

}  // namespace hwtally::cli::liblikwid
