#include <algorithm>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/power/power.hpp"
#include "client/cli/commands/stat/run.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/live_report.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

struct Domain {
    std::string name;
    std::string event;
};

struct PowerOptions {
    StatOptions run;
    std::optional<std::vector<int>> sockets;
    bool info_only = false;
};

PowerOptions parse_power_options(const Arguments &arguments) {
    CommandLine line("power",
                     "Measures the energy and power of each socket, while a program runs or for a time.",
                     "  hwtally power ./app\n"
                     "  hwtally power -S 10s --json\n"
                     "  hwtally power -i");
    PowerOptions options;
    std::optional<std::string> duration;
    std::optional<std::string> sockets;
    line.option("-S,-s,--duration", "TIME", duration, "Measure for this long (default: 2s)");
    line.option("-c,--sockets", "LIST", sockets, "These sockets alone, such as 0 or 0-1");
    line.flag("-i,--info", options.info_only, "Only show the power limits and the temperatures");
    options.run.destination.add_to(line);
    line.program(options.run.program);
    line.parse(arguments);

    const bool has_program = !options.run.program.empty();
    refuse_if(duration && has_program, "-S and the program both say how long to measure",
              "leave out one of them");
    refuse_if(options.info_only && (duration || has_program), "-i measures nothing",
              "leave it out to measure");
    if (!has_program) options.run.duration = parse_duration(duration.value_or("2s"), "-S");
    if (sockets) options.sockets = parse_range_list(*sockets);
    refuse_if(sockets && (!options.sockets || options.sockets->empty()), "-c takes a list of sockets",
              "write it like 0 or 0-1,3");
    return options;
}

Document limit_document(const hwtally_power_limit *limit) {
    return {{"domain", limit->domain},
            {"name", limit->name},
            {"watts", limit->watts},
            {"window_s", or_null(limit->window_s)},
            {"enabled", limit->is_enabled != 0}};
}

Document temperature_document(const hwtally_temperature *read) {
    return {{"sensor", read->sensor},
            {"celsius", read->celsius},
            {"critical_celsius", or_null(read->critical_celsius)},
            {"source", read->source}};
}

// Without their energy.
Document chosen_sockets(const hwtally_sockets &all, const std::optional<std::vector<int>> &wanted) {
    Document chosen = Document::array();
    std::vector<int> ids;
    for (const hwtally_socket *socket : items(all)) {
        ids.push_back(static_cast<int>(socket->id));
        if (wanted && std::ranges::count(*wanted, ids.back()) == 0) continue;
        chosen.push_back(
            {{"socket", socket->id},
             {"cpus", numbers(socket->cpus)},
             {"domains", Document::object()},
             {"limits", array_of(std::span(socket->limits, socket->limit_count), limit_document)},
             {"temperatures",
              array_of(std::span(socket->temperatures, socket->temperature_count), temperature_document)}});
    }
    for (const int id : wanted.value_or(ids)) {
        if (std::ranges::count(ids, id) != 0) continue;
        throw Error(Fault::not_found, formatted("there is no socket {}", id),
                    "choose among " + range_list(ids));
    }
    return chosen;
}

// Those that the kernel lists. Throws if none can be measured.
std::vector<Domain> energy_domains(DaemonLink &link) {
    const Domain known[] = {{"package", "power/energy-pkg/"},     {"cores", "power/energy-cores/"},
                            {"cores", "power_core/energy-core/"}, {"graphics", "power/energy-gpu/"},
                            {"dram", "power/energy-ram/"},        {"platform", "power/energy-psys/"}};
    const auto listed = link.ask<hwtally_events>(hwtally_list_events, "power*/energy-");
    std::vector<Domain> domains;
    for (const Domain &domain : known) {
        if (std::ranges::any_of(items(*listed),
                                [&](const auto *event) { return event->name == domain.event; }))
            domains.push_back(domain);
    }
    const auto first =
        link.ask<hwtally_group>(hwtally_get_group, (domains.empty() ? known[0] : domains[0]).event.c_str());
    if (const hwtally_error *obstacle = first->obstacle) {
        throw Error(Fault::unsupported, formatted("can't measure energy: {}", obstacle->cause),
                    formatted("{}; 'hwtally power -i' shows limits and temperatures", obstacle->remedy));
    }
    return domains;
}

Document energy_of(const Count &count, double scale, std::uint64_t time_ns) {
    Value joules = count.value();
    if (joules.number) *joules.number *= scale;
    Value watts = joules;
    if (watts.number) *watts.number /= static_cast<double>(time_ns) / 1e9;
    return {{"energy", value_document(joules, "J")}, {"power", value_document(watts, "W")}};
}

// A socket's counters are in the rows of some of its CPUs: one, or one for each die or core.
void add_energy(const std::vector<Domain> &domains, const CountedGroup &counted, const GroupReading &rows,
                Document &report) {
    for (std::size_t d = 0; d < domains.size(); ++d) {
        const auto energy = [&](const Count &count) {
            return energy_of(count, counted.meanings[d].scale, rows.total.time_ns);
        };
        const Count &total = rows.total.counts[d];
        report["total"][domains[d].name] = energy(total);
        if (domains[d].name == "platform") continue;  // it belongs to no socket
        for (Document &socket : report["sockets"]) {
            const std::vector<int> cpus = socket["cpus"];
            Count sum;
            for (const Row &row : rows.cpus) {
                if (row.counts[d].reason.empty() && std::ranges::binary_search(cpus, row.cpu))
                    sum += row.counts[d];
            }
            if (sum.running_ns == 0)
                sum.reason = total.reason.empty() ? "this socket has no such counter" : total.reason;
            socket["domains"][domains[d].name] = energy(sum);
        }
    }
}

}  // namespace

int run_power(const Arguments &arguments) {
    return measure_power(arguments,
                         [](Output &output, const Document &report) { write_document(output, report); });
}

int measure_power(const Arguments &arguments, const std::function<void(Output &, const Document &)> &write) {
    PowerOptions options = parse_power_options(arguments);
    StatOptions &run = options.run;
    Output output(run.destination, run.program.empty() ? STDOUT_FILENO : STDERR_FILENO);
    DaemonLink link;
    const auto facts = link.ask<hwtally_sockets>(hwtally_get_power);
    Document report = new_document("power", {{"exit_status", 0},
                                             {"elapsed_s", nullptr},
                                             {"partial", false},
                                             {"command", run.program},
                                             {"host", current_launch().host},
                                             {"warnings", Document::array()},
                                             {"notes", Document::array()},
                                             {"total", Document::object()},
                                             {"sockets", chosen_sockets(*facts, options.sockets)}});
    if (options.info_only) {
        write(output, report);
        return 0;
    }

    auto domains = energy_domains(link);
    if (report["sockets"].size() < facts->count)
        std::erase_if(domains, [](const Domain &domain) { return domain.name == "platform"; });
    std::string events;
    for (const Domain &domain : domains) events += (events.empty() ? "" : ",") + domain.event;
    run.count = {.target = HWTALLY_TARGET_CPUS, .groups = {{events}}};
    for (const Document &socket : report["sockets"])
        std::ranges::copy(socket["cpus"].get<std::vector<int>>(), std::back_inserter(run.count.cpus));

    Signals signals;
    std::optional<Child> child;
    if (!run.program.empty()) child.emplace(run.program, signals);
    const auto meter = open_daemon_meter(link, run.count);
    UsageWatcher usage(run.count);
    LiveReport no_samples(output, false, false);
    const RunOutcome result =
        count_one_run({run, signals, *meter, usage, no_samples, child ? &*child : nullptr, nullptr});
    if (result.exec_failure) {
        print_error(*result.exec_failure);
        return result.exit_status;
    }

    const Meter::Account &account = meter->account();
    if (!account.has_gap)  // the temperatures after the run tell more than those before
        report["sockets"] = chosen_sockets(*link.ask<hwtally_sockets>(hwtally_get_power), options.sockets);
    report.update({{"elapsed_s", seconds_of(result.reading.elapsed_ns)},
                   {"exit_status", result.exit_status},
                   {"partial", result.was_interrupted || account.has_gap},
                   {"warnings", texts_of(account.warnings)}});
    for (const Note &note : account.notes) {
        if (note.code != "shared_counts") report["notes"].push_back(note.text);  // which the heading says
    }
    add_energy(domains, account.groups.front(), result.reading.groups.front(), report);
    write(output, report);
    return result.exit_status;
}

}  // namespace hwtally::cli
