// Sorts the pairs of some CPUs into classes of like cost, from a few of them.
//
// The first CPU is measured against all others, and then a sample of the rest. Pairs that the operating
// system describes alike are taken to be alike only if all that were measured bear it out. Otherwise each CPU
// is tried against one member of every group found so far.
#pragma once

#include <functional>

#include "kernels/calibration/probes.hpp"

namespace hwtally::calibration {

struct PairChoice {
    std::vector<Groups> hints;  // the operating system's cores, caches, NUMA nodes and so on
    bool measures_all = false;
};

struct PairQuestion {
    std::string name;
    std::string unit;
    // The lower, the closer the two are tied.
    std::function<double(Pair)> measure;
    // Sorted values are in one class until one exceeds the last by this share; or else the only boundary.
    double gap = 0;
    std::optional<double> boundary;
};

struct PairClass {
    double value;  // the median
    Pair typical;
    Groups groups;  // within each, all pairs are of this class or a closer one
};

struct PairClasses {
    std::vector<PairClass> classes;  // the closest first; the last has a single group
    int pairs_measured = 0;
};

// Adds the raw values to the curves, and a note if the hints were wrong.
PairClasses classify_pairs(const Cpus &cpus, const PairChoice &choice, const PairQuestion &question,
                           Findings &findings);

// Those that are measured in any case.
std::vector<Pair> planned_pairs(const Cpus &cpus, const PairChoice &choice);

}  // namespace hwtally::calibration
