// The figures of a group, and the rows that hold their values.
#pragma once

#include <map>
#include <span>

#include "groups/evaluation.hpp"
#include "groups/regions.hpp"
#include "groups/roles.hpp"

namespace hwtally::cli {

// An event or a metric.
struct Figure {
    std::string name;
    std::string unit;
    bool is_event = false;
    std::string shared_by;  // such as "socket", if it counts all that runs there
    // Of a metric.
    std::string formula;
    Role role = Role::none;
    // Of an event, as in EventMeaning.
    std::vector<std::string> variables;
    double scale = 1;
    std::string mode, source;  // both empty if it is not counted
    std::vector<std::string> shared_cpus;

    bool is_like(const Figure &other) const {
        return is_event == other.is_event && name == other.name && unit == other.unit;
    }
    bool operator==(const Figure &) const = default;
};

// What a row is about.
enum class Scope { total, cpu, thread, rank, run, pair_cost, process_pair_cost, function };

// Which one of its scope. -1 is none.
struct RowId {
    int cpu = -1;  // also the one that a thread was pinned to
    int pid = -1;
    int tid = -1;  // none for all threads of the process
    int rank = -1;
    std::string name;  // of a rank, its host's

    bool operator==(const RowId &) const = default;
};

struct ResultRow {
    Scope scope = Scope::total;
    RowId id;
    std::optional<double> time_s;  // none if no time was measured
    std::vector<Value> values;     // one for each figure
    std::vector<Count> counts;     // one for each event, summed over the runs; or none, if a file lacks them

    // Within a region.
    std::uint64_t calls = 0;
    double exclusive_s = 0;
    // Of a region's total, and of each rank in it.
    std::size_t thread_count = 0;
    std::optional<double> imbalance;  // between the threads
    bool is_too_short = false;

    // What it breaks down into, ordered by scope:
    // - a group's total: CPUs, ranks, runs (if there were several), and the costs of a pair of markers
    // - a rank in a group: CPUs, and the costs
    // - a region's total: threads, and ranks; or runs, if there were several
    // - a sample's total: CPUs
    std::vector<ResultRow> parts;

    std::vector<std::optional<double>> errors;  // of a function: each figure's standard error

    std::span<const ResultRow> rows(Scope wanted) const;
    ResultRow &add(ResultRow part);
    // The time as a value, with the reason if there is none.
    Value time() const;
    bool operator==(const ResultRow &) const = default;
};

// Indices are places among the rows.
std::optional<Spread> spread_over(std::span<const ResultRow> rows, std::size_t figure);
std::optional<Spread> time_spread_over(std::span<const ResultRow> rows);

struct ResultRegion {
    std::string name;
    bool covers_process = false;
    std::optional<std::size_t> parent;  // its place in the list; following parents never leads in a circle
    bool has_other_parents = false;
    std::optional<Interval> span;  // from the first start to the last stop, in ns of its host's clock
    ResultRow total;
    ActiveTimes active = {};  // in ns since the run's start; only with a timeline

    bool operator==(const ResultRegion &) const = default;
};

// Each region's place in the list with its depth, below its parent.
std::vector<std::pair<std::size_t, std::size_t>> in_tree_order(const std::vector<ResultRegion> &regions);

struct MarkerFacts {
    std::optional<std::size_t> host_cpus;
    // Set if the group's total comes from the markers' counters, and covers just these threads or processes.
    std::optional<std::vector<RowId>> total_covers;

    bool operator==(const MarkerFacts &) const = default;
};

struct ResultGroup {
    std::string name, summary;
    std::string file;
    std::vector<Figure> figures;  // the events, then the metrics
    std::map<std::string, double> constants;
    ResultRow total;
    std::optional<MarkerFacts> markers;  // with -m
    std::vector<ResultRegion> regions;   // in the order of first use

    std::size_t event_count() const;
    bool operator==(const ResultGroup &) const = default;
};

// One period of a group's timeline. In an MPI run, it is that of the rank in its total's id.
struct Sample {
    std::size_t group = 0;
    double t_s = 0;  // of its end
    ResultRow total;

    bool operator==(const Sample &) const = default;
};

}  // namespace hwtally::cli
