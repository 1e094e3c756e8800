// Runs the trials under each group, and compares.
#pragma once

#include <cmath>

#include "client/cli/commands/validate/trials.hpp"
#include "client/cli/result/document.hpp"

namespace hwtally::cli {

// One figure in one trial; or, without a figure, a group that could not be tried at all.
struct Check {
    std::string group;
    bool is_own_group = false;  // from the user's file
    const hwtally_cpu *cpu = nullptr;
    std::string trial;
    std::string figure;
    std::string unit;
    Known known;
    std::optional<Target> target;
    Value measured;
    std::optional<double> error;

    // The daemon withholds a figure that can't be true. Any other that is missing is only not checked.
    bool is_wrong() const;
    std::string verdict() const { return is_wrong() ? "wrong" : error ? "right" : "not checked"; }
    Document record() const;
};

struct Validation {
    std::vector<Check> checks;
    std::vector<std::string> notes;
};

struct ValidationPlan {
    std::vector<GroupChoice> groups;  // empty for all
    std::vector<int> cpus;
    bool repeats_all = false;  // on the CPUs after the first; else only the trials of a domain
    double seconds = 0;
};

// The first allowed CPU of each NUMA domain, and of each socket where a domain has several.
std::vector<int> cpu_of_each_domain(const Topology &topology);

Validation validate(DaemonLink &link, const Topology &topology, const ValidationPlan &plan);
// One file with all that is needed to understand a failed validation, and nothing about who ran it or where.
Document bug_report(DaemonLink &link, const Topology &topology, const Validation &validation);

}  // namespace hwtally::cli
