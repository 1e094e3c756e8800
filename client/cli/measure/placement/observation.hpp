// What was seen of a pinned run, and what is wrong with it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/measure/placement/placement.hpp"
#include "client/pin/ledger.h"

namespace hwtally::cli {

struct ObservedThread {
    pid_t process = 0;
    pid_t id = 0;
    std::string name;
    thread_role role = ROLE_UNKNOWN;
    int ordinal = -1;       // its bit in a skip mask, if it has one
    std::vector<int> cpus;  // its latest affinity; empty if that was never seen
    std::uint64_t cpu_ns = 0;
    bool is_final = false;  // otherwise it may have run on after the last sample
    bool lost_cpu = false;  // at some time, to another thread in its slot
    // The numbers of its reports, which order the lives of threads more finely than samples do.
    std::optional<std::uint64_t> began, ended;

    std::uint64_t unpinned_ns = 0;             // of cpu_ns: with more than one CPU
    std::uint64_t outside_ns = 0;              // of cpu_ns: allowed a CPU that is not listed
    std::map<int, std::uint64_t> hindered_ns;  // by CPU: waiting while another of the threads ran there
};

struct Observation {
    std::vector<ObservedThread> threads;
    std::map<int, std::uint64_t> used_ns;  // by CPU
    // Wall time, by the number of threads that ran or waited for a CPU.
    std::map<std::size_t, std::uint64_t> demand_ns;
    // Short threads beyond a limit have no record of their own.
    std::uint64_t omitted_threads = 0;
    std::uint64_t omitted_ns = 0;
};

// Each names a fault and a remedy that works. cpu_option is how the command takes its list: "-c" or "-C".
std::vector<std::string> placement_faults(const Observation &observation, const Placement &placement,
                                          const std::string &cpu_option);

}  // namespace hwtally::cli
