// From hwtally's result model to the lines of LIKWID's tables.
#pragma once

#include <string>

#include "client/cli/commands/likwid/count_tables.hpp"
#include "client/cli/result/evaluate.hpp"

namespace hwtally::cli::likwid {

struct MetricLabel {
    std::string text;
    double factor = 1;  // from hwtally's unit to that of the label
};

// label is "NAME [UNIT]". A metric that LIKWID does not have, or defines in another way, keeps a name of its
// own.
MetricLabel metric_label(const std::string &label);
std::string event_label(const std::string &name);

struct CountColumn {
    std::string title;
    ResultRow row;

    // Another thread of the same CPU. Together they take no longer than the whole.
    void add(const ResultGroup &group, const ResultRow &thread, const ResultRow &whole);
};

// number counts from 1. Without columns, the total is the only one.
CountBlock count_block(const ResultGroup &group, std::size_t number, std::vector<CountColumn> columns,
                       const ResultRow &total);
// Adds the region's name, time and calls.
CountBlock region_block(const ResultGroup &group, std::size_t number, const ResultRegion &region,
                        const std::vector<CountColumn> &columns);

std::vector<CountColumn> cpu_columns(const ResultRow &total);
// In the order of the CPUs that they were pinned to.
std::vector<ResultRow> in_order_of(std::span<const ResultRow> threads, const std::vector<int> &cpus);

// A block for each group; with markers, for each region of each group.
std::vector<CountBlock> blocks_of(const Result &result, const std::vector<int> &cpus);
// The result's notes, after what LIKWID's tables have no place for: why values are missing, and which are
// estimates.
std::vector<std::string> remarks_on(const Result &result);

}  // namespace hwtally::cli::likwid
