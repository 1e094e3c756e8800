// Runs a kernel under counters, and tells what it did.
#pragma once

#include "client/cli/commands/validate/trials.hpp"

namespace hwtally::cli {

struct KernelRun {
    const kernels::Kernel *kernel;
    int cpu;
    std::uint64_t size_bytes;
    double seconds;
    kernels::Pages pages = kernels::Pages::usual;
    std::optional<int> numa_node = {};  // that the data must be on; else it may be anywhere
    bool binds = false;                 // the data to that node, as the first touch would put it elsewhere
    std::string powercap = {};          // the folder of the zone whose energy is wanted

    // Throws if the work can't be done as described.
    Known operator()(OwnCounters &counters) const;
};

// The folder of a package's zone, if this user can read its energy; else empty.
std::string powercap_zone(int socket_id);

}  // namespace hwtally::cli
