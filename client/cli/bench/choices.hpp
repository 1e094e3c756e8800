// From what the user typed to kernels, sizes, pages and workgroups.
#pragma once

#include <string>
#include <string_view>

#include "client/cli/topology/topology.hpp"
#include "common/error.hpp"
#include "kernels/workload.hpp"

namespace hwtally::cli {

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

// Like "100kB", "1.5MB" or "1GiB".
std::uint64_t parse_size(std::string_view text);
// what names it in the error.
std::uint64_t parse_count(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most);
// The CPUs of an expression, in its order.
std::vector<int> parse_cpus(const Topology &topology, const std::string &expression);

// DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]][-STREAM:DOMAIN[:OFFSET],...]
kernels::Workgroup parse_workgroup(std::string_view text, const kernels::Kernel &kernel,
                                   const Topology &topology);
// The error in one line that starts with the workgroup.
Error workgroup_error(std::string_view text, const Error &error);

// The data caches that a CPU uses, as far as their sizes are known.
std::vector<const hwtally_cache *> data_caches(const Topology &topology, int cpu);
// The size of each last-level cache that one of the CPUs uses.
std::vector<std::uint64_t> last_level_caches(const Topology &topology, const std::vector<int> &cpus);

}  // namespace hwtally::cli
