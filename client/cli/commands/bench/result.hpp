// The documents of a benchmark, and of what bench tells without running one.
#pragma once

#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/result/document.hpp"
#include "client/cli/result/result.hpp"
#include "kernels/kernel.hpp"
#include "kernels/workloads/benchmark.hpp"

namespace hwtally::cli {

// Like "a = b * s + c; double, AVX with FMA".
std::string kernel_summary(const kernels::Kernel &kernel);

Document kernel_list();
Document kernel_properties(const kernels::Kernel &kernel);
Document domain_list(const Topology &topology);

struct BenchResult {
    const kernels::Benchmark &benchmark;
    const kernels::Measurement &timing;
    kernels::Pages pages;
    std::vector<std::string> workgroups;  // as they were typed
    std::string cpu_name;
    const Result *counters = nullptr;
    std::vector<std::string> warnings = {};

    // Adds what is wrong with the pages, their nodes and the threads' share of their CPUs.
    void check();
    Document document() const;
};

// Of the median repetition.
double mbyte_per_s(const kernels::Benchmark &benchmark, const kernels::Measurement &timing);
// The time of one thread's update: for the latency kernel, of a load.
double update_ns(const kernels::Benchmark &benchmark, const kernels::Measurement &timing);

}  // namespace hwtally::cli
