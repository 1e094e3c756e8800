// From counts to values and metrics.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "groups/counts.hpp"
#include "groups/group.hpp"

namespace hwtally {

// The mode of task-clock on whole CPUs.
inline constexpr std::string_view mode_with_idle = "user+kernel+idle";

// What a count means.
struct EventMeaning {
    std::string unit;
    double scale = 1;
    std::string mode;  // such as "user" or "user+kernel"; empty if it is not counted
    std::string source = "perf_event";
    std::string shared_by;                 // such as "socket", if it counts all that runs there
    std::vector<std::string> shared_cpus;  // of each such domain, as range lists
    double most_per_ns = 0;                // that one counter can count; 0 if there is no such limit
    bool is_never_zero = false;            // in a thread that runs
    bool is_on_some_cores = false;         // of a hybrid CPU
};

struct RowValues {
    double time_s = 0;
    std::vector<Value> events;
    std::vector<Value> metrics;
};

// A group as one node counts it: all that is needed to evaluate its rows.
struct CountedGroup {
    Group group;
    std::vector<EventMeaning> meanings;  // one for each event
    std::array<std::optional<double>, Group::constant_names.size()> constants;

    // A name that is not known is ignored.
    void set_constant(std::string_view name, double value);
    // What a metric's events are shared by; empty if none of them is.
    std::string shared_by(const Metric &metric) const;
    // For a row that sums several runs, gives the values of the mean run.
    RowValues evaluate(const Row &row, std::size_t runs = 1) const;
};

// How a figure varies over CPUs, threads or runs.
struct Spread {
    std::size_t count = 0;
    double mean = 0;
    double min = 0;
    double max = 0;
    std::size_t min_index = 0;
    std::size_t max_index = 0;
    std::optional<double> deviation;  // the sample standard deviation; needs two values

    // By how much the largest value exceeds the mean, as a share of the mean.
    std::optional<double> imbalance() const {
        return count > 1 && min >= 0 && mean > 0 ? std::optional(max / mean - 1) : std::nullopt;
    }
};

// Of the values that have a number; none if no value has.
std::optional<Spread> spread_of(std::span<const Value> values);

}  // namespace hwtally
