// What is known about one kind of core. docs/describing-cpus.md describes the files that it comes from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/events/pmu.hpp"

namespace hwtally::daemon {

struct NamedEvent {
    std::string name;
    std::string pmu;  // empty for the core's
    std::string terms;
    std::string description;
    // The rest is what a vendor's list can add.
    std::string unit;
    double scale = 1;
    std::string obstacle;        // why the terms are not all of it, so that it can't be counted
    bool awaits_filter = false;  // then an option that sets a filter lifts the obstacle
};

// By event_key().
using EventTable = std::map<std::string, NamedEvent>;
// The same for "L1D.REPL" and libpfm4's "l1d:repl".
std::string event_key(std::string_view name);

// One way to count a quantity.
struct Recipe {
    std::string formula;  // its words have blanks between them; empty if there is no way
    std::string note;     // its limits, or why there is no way
    // It holds only with SMT on or off, with one NUMA domain for each socket, with several sockets, or on a
    // target of threads.
    enum class When { always, smt, no_smt, nps1, multi_socket, threads };
    When when = When::always;
    std::string match;       // a regular expression for the ids of the only CPUs that it is for
    std::string unless_pmu;  // it does not hold on a node that has this PMU
};

struct CpuType {
    std::string name;
    std::string title;
    std::string core_pmu;
    std::string libpfm;  // the name of its table in libpfm4
    bool has_northbridge_events = false;
    bool has_smt_erratum = false;  // with SMT on, Linux gives the events 0xd0 to 0xd3 only half the counters
    EventTable events;
    EventTable mislisted;  // the wrong codes that vendors' lists have for some of them
    std::map<std::string, std::vector<Recipe>> quantities;  // the best recipe first
    std::vector<std::string> lineage;  // the tables that it was made from, in their order
    std::map<std::string, Pmu> pmus;   // as a kernel would describe them; "cpu" is the core's
};

// One table of a file of CPU descriptions.
struct CpuDescription {
    std::string place;  // file and line
    std::string match;  // a regular expression for Node::cpu_id()
    std::string soc;    // the id that the firmware gives the chip, where several chips have the same cores
    std::vector<std::string> like;
    CpuType own;

    // Lays what it says over the type.
    void apply_to(CpuType &type) const;
};

// Both throw, with the path and where possible the line.
std::vector<CpuDescription> read_cpu_descriptions(const std::string &path);
// The *.json files of a folder, in the format of Intel's perfmon or of Linux's pmu-events. Of a list for a
// hybrid CPU, the events of other cores than core_pmu's are left out.
EventTable read_event_lists(const std::string &folder, const std::string &core_pmu);

}  // namespace hwtally::daemon
