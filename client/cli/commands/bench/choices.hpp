// From what the user typed to kernels, pages and workgroups.
#pragma once

#include <string>
#include <string_view>

#include "client/cli/commands/options/command_line.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "common/error.hpp"
#include "kernels/workloads/workload.hpp"

namespace hwtally::cli {

int run_bench_map(const Arguments &arguments);

// The options that bench and bench map share.
struct KernelOptions {
    bool best = false;
    bool huge_pages = false;
    bool small_pages = false;
    std::optional<std::string> cache_folder;

    void add_to(CommandLine &line);
    kernels::Pages pages() const;
    // A built-in's name, or the name or path of a .ptt file. Only with_code assembles that.
    kernels::Kernel choose(const std::string &name, bool with_code = true) const;
};

// DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]][-STREAM:DOMAIN[:OFFSET],...]
kernels::Workgroup parse_workgroup(std::string_view text, const kernels::Kernel &kernel,
                                   const Topology &topology);
// The error in one line that starts with the workgroup.
Error workgroup_error(std::string_view text, const Error &error);

}  // namespace hwtally::cli
