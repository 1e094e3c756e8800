// The sessions behind LIKWID's perfmon calls, and behind markers that no launcher serves.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "client/cli/commands/liblikwid/groups.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/markers/group_definition.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "proto/side_socket.h"

namespace hwtally::cli::liblikwid {
namespace {

// On a process or, with 0, on whole CPUs.
OpenSession open_session(Connection &daemon, pid_t pid, const std::vector<GroupChoice> &groups,
                         const std::vector<int> &cpus, int (*option)(hwtally_request *)) {
    DaemonLink &link = daemon.link;
    hwtally_request *request = nullptr;
    link.check(hwtally_request_new(pid == 0 ? HWTALLY_TARGET_CPUS : HWTALLY_TARGET_PROCESS, pid, &request));
    const std::unique_ptr<hwtally_request, decltype(&hwtally_request_free)> owned(request,
                                                                                  hwtally_request_free);
    for (const GroupChoice &group : groups) group.add_to(request);
    for (const int cpu : cpus) link.check(hwtally_request_add_cpu(request, cpu));
    link.check(option(request));
    // Who counts whole CPUs from outside every job is taken for the site's collector.
    if (pid == 0 && daemon.lookup.node().caller_is_outside_jobs != 0)
        link.check(hwtally_request_yield(request));
    hwtally_session *session = nullptr;
    link.check(hwtally_session_open(link.client(), request, &session));
    return {session, hwtally_session_close};
}

Counters &counters_of(Call &call, int number) {
    auto &all = call.daemon().counters;
    if (!all.contains(number))
        throw Error(Fault::unavailable, "the counters are gone, as the daemon was restarted",
                    "start them again");
    return all.at(number);
}

// In the library's order. What lacks a part of its time, with no estimate for that, has no value.
void add_row(const Counters &counters, const hwtally_row &row, bool has_gap, Message &reply) {
    reply.add(seconds_of(row.time_ns));
    for (const auto &place : counters.places) {
        const hwtally_value *value = place ? row.events[*place] : nullptr;
        reply.add(value == nullptr || (has_gap && value->coverage < 1) ? NAN : value->value);
    }
}

}  // namespace

void check_cpus(Call &call) {
    const std::vector<int> cpus = call.request.cpus();
    Connection &daemon = call.daemon();
    std::vector<int> online = numbers(daemon.lookup.node().online_cpus);
    if (!std::ranges::includes(online, distinct(cpus)))
        online = numbers(daemon.link.ask<hwtally_node>(hwtally_get_node)->online_cpus);
    if (distinct(cpus).size() < cpus.size())
        throw Error(Fault::invalid, "the list names a CPU twice", "name each once");
    for (const int cpu : cpus) {
        if (!std::ranges::binary_search(online, cpu))
            throw Error(Fault::invalid, formatted("CPU {} is not online", cpu),
                        "choose among " + range_list(online));
    }
}

void open_counters(Call &call) {
    Connection &daemon = call.daemon();
    const int number = call.request.integer();
    const std::string name = call.request.text();
    const GroupChoice group = choose_group(daemon, name, call.request.text());
    const std::string earlier = call.request.text();
    const pid_t target = call.request.integer(), in_its_place = call.request.integer();
    Counters counters{.cpus = call.request.cpus()};
    daemon.counters.erase(number);
    try {
        counters.session =
            open_session(daemon, target, {group}, counters.cpus, hwtally_request_add_intervals);
    } catch (const Error &error) {
        if (in_its_place == 0 || (error.fault() != Fault::denied && error.fault() != Fault::perf_denied))
            throw;
        counters.session =
            open_session(daemon, in_its_place, {group}, counters.cpus, hwtally_request_add_intervals);
        call.note = formatted("note: only this process is counted, not everything on the CPUs: {}; {}",
                              error.what(), error.remedy());
    }
    // The daemon chooses a group's events for each session, by the rights of the moment.
    const CountedGroup counted = counted_group_of(*hwtally_session_groups(counters.session.get())->items[0]);
    const CountedGroup wanted = earlier.empty() ? counted : group_defined_by(earlier);
    for (const GroupEvent &event : wanted.group.events) {
        const auto &events = counted.group.events;
        const auto same = std::ranges::find(events, event.name, &GroupEvent::name);
        counters.places.push_back(same == events.end() ? std::nullopt : std::optional(same - events.begin()));
    }
    call.reply.add(definition_of(wanted));
    add_description(wanted, call.reply);
    daemon.counters.emplace(number, std::move(counters));
}

void start_counters(Call &call) {
    hwtally_session *session = counters_of(call, call.request.integer()).session.get();
    call.daemon().link.check(hwtally_session_start(session));
}

void read_counters(Call &call) {
    Connection &daemon = call.daemon();
    const int number = call.request.integer();
    const bool stops = call.request.integer() != 0;
    const Counters &counters = counters_of(call, number);
    if (stops) call.after_reply = [&all = daemon.counters, number] { all.erase(number); };
    const hwtally_reading *whole = nullptr;
    daemon.link.check(stops ? hwtally_session_stop(counters.session.get(), 0, &whole)
                            : hwtally_session_read(counters.session.get(), &whole));
    const Answer<hwtally_reading> owned(whole, hwtally_result_free);
    const hwtally_group_reading &since_start = *whole->groups[0];
    const hwtally_group_reading &last =
        whole->interval != nullptr ? *whole->interval->groups[0] : since_start;
    std::map<int, std::size_t> rows;
    for (std::size_t row = 0; row < since_start.cpu_count; ++row) rows[since_start.cpus[row]->cpu] = row;
    for (const int cpu : counters.cpus) {
        for (const auto *span : {&since_start, &last})
            add_row(counters, *span->cpus[rows.at(cpu)], whole->gaps.count > 0 || whole->unseen_ns > 0,
                    call.reply);
    }
}

void close_counters(Call &call) {
    call.daemon().counters.erase(call.request.integer());
}

// The session is never started: it is there to lend counters to the markers.
void open_markers(Call &call) {
    close_markers(call);
    Connection &daemon = call.daemon();
    const std::string names = call.request.text(), group_path = call.request.text();
    std::vector<GroupChoice> choices;
    for (const auto name : split(names, '|'))
        choices.push_back(choose_group(daemon, std::string(trimmed(name)), group_path));
    OpenSession session =
        open_session(daemon, call.request.integer(), choices, {}, hwtally_request_serve_markers);
    std::vector<CountedGroup> groups;
    for (const auto *group : items(*hwtally_session_groups(session.get())))
        groups.push_back(counted_group_of(*group));
    // The program may change its folder.
    const std::string socket =
        std::filesystem::absolute(daemon.link.socket_path()).string() + SIDE_SOCKET_SUFFIX;
    MarkerMemory &memory = daemon.marker_memory.emplace();
    memory.describe(groups, socket, hwtally_session_marker_token(session.get()));
    daemon.of_markers.session = std::move(session);
    call.reply.add(memory.address());
}

void close_markers(Call &call) {
    call.daemon().of_markers.session.reset();
    call.daemon().marker_memory.reset();
}

}  // namespace hwtally::cli::liblikwid
