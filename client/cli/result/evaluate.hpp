// From raw counts to a result's rows, and back where rows are to be added up.
#pragma once

#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// The same region in each run.
struct RegionRuns {
    const Region *first;
    std::vector<const Region *> runs;  // null for one that did not reach it
    std::optional<std::size_t> parent;
    bool has_other_parents = false;

    // Of all runs.
    Row total() const;
};

// What meters give, for one run or several.
struct RawCounts {
    std::vector<CountedGroup> groups;
    Reading sum;                      // over all runs
    std::vector<Reading> runs;        // each without its CPUs
    std::vector<MarkedGroup> marked;  // with markers, one for each group
    std::optional<Profile> profile;
    std::vector<std::vector<MarkedGroup>> earlier_marked;  // where marked is of the last of several runs

    void add_run(Reading run);
    // Of a group, in the order of first use.
    std::vector<RegionRuns> regions_over_runs(std::size_t group) const;
};

// Sets the result's groups, its times, its number of runs and the source of its counts.
void evaluate(RawCounts raw, Result &result);

// Its name, figures and constants, without any row.
ResultGroup group_without_rows(const CountedGroup &counted);
// For a row that sums several runs, the values are those of the mean run.
ResultRow evaluated(const CountedGroup &counted, const Row &row, Scope scope = Scope::total,
                    std::size_t runs = 1);
// The total, with the CPUs as its parts.
ResultRow evaluated(const CountedGroup &counted, const GroupReading &rows, std::size_t runs = 1);
// Fills in a region's calls, exclusive time, imbalance and so on.
void summarise(const MarkedGroup &marked, const Region &region, ResultRow &total);

// Throws if the group's definition is missing or wrong, as it can be in a file.
CountedGroup counted_group_of(const ResultGroup &group);
Row raw_row_of(const ResultRow &row, std::size_t runs = 1);
std::uint64_t nanoseconds_of(double seconds);
inline double seconds_of(std::uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

}  // namespace hwtally::cli
