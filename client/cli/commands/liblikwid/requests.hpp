// What the helper of liblikwid does for it. Each function takes its arguments from the request, in the order
// of its comment, and adds to the reply what follows the arrow.
#pragma once

#include <functional>
#include <map>

#include "client/cli/commands/liblikwid/message.hpp"
#include "client/cli/commands/likwid/group_lookup.hpp"
#include "client/cli/measure/markers/memory.hpp"

namespace hwtally::cli::liblikwid {

using OpenSession = std::unique_ptr<hwtally_session, decltype(&hwtally_session_close)>;

// A session, and how the library wants its counts.
struct Counters {
    OpenSession session{nullptr, hwtally_session_close};
    std::vector<int> cpus;
    std::vector<std::optional<std::size_t>> places;  // of the library's events among the session's
};

// What lasts as long as the connection to the daemon.
struct Connection {
    DaemonLink link;
    likwid::GroupLookup lookup{link};
    std::map<int, Counters> counters;  // by the library's numbers
    Counters of_markers;
    std::optional<MarkerMemory> marker_memory;
};

struct Call {
    Message request;
    Message reply;
    std::string note;  // for the program's user
    // Connects at the first use, and again if the daemon was restarted.
    std::function<Connection &()> daemon;
    std::function<void()> after_reply;
};

// -> the fields of CpuInfo
void describe_cpu(Call &call);
// -> the fields of CpuTopology, NumaTopology and AffinityDomains
void describe_topology(Call &call);
// expression -> CPUs
void resolve_expression(Call &call);

// definition -> name, summary, description, is hwtally's own, events (name, label, counter), metrics' labels
void describe_group(Call &call);
// definition, rows (seconds, each event's value) -> each row's metrics
void evaluate_rows(Call &call);
// LIKWID's group path -> groups (name, summary, description)
void list_groups(Call &call);

// CPUs ->
void check_cpus(Call &call);
// number, group, group path, its definition or nothing, process or 0 for whole CPUs, process to count if
// those are refused or 0, CPUs -> its definition, and as describe_group()
void open_counters(Call &call);
// number ->
void start_counters(Call &call);
// number, whether to stop and close -> for each CPU: seconds and values since the start, and the same since
// the previous read
void read_counters(Call &call);
// number ->
void close_counters(Call &call);
// groups with "|" between them, group path, process -> the address of the markers' memory
void open_markers(Call &call);
void close_markers(Call &call);

// CPU, whether its uncore is meant -> kHz (current, min, max, lowest, highest), turbo, governor, governors,
// steps
void describe_clock(Call &call);
// CPU, whether its whole socket is meant, setting, value ->
void change_clock(Call &call);
// CPU -> for each of LIKWID's power domains: its event or nothing, limit in W and s or NaN, is in force
void describe_power(Call &call);
// CPU -> degrees Celsius
void read_temperature(Call &call);

}  // namespace hwtally::cli::liblikwid
