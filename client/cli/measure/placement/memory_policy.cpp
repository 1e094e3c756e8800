#include "client/cli/measure/placement/memory_policy.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "client/cli/measure/topology/topology.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

MemoryPolicy::MemoryPolicy(Mode mode, const std::vector<int> &cpus) : mode_(mode) {
    if (mode == Mode::unchanged) return;
    const Topology topology;
    const auto all = topology.numa_nodes();
    for (const int number : distinct(cpus)) {
        const hwtally_cpu *cpu = hwtally_topology_find_cpu(topology.get(), number);
        const auto home = std::find_if(all.begin(), all.end(), [cpu](const hwtally_numa_node *node) {
            return cpu != nullptr && node->number == cpu->numa_node;
        });
        // The kernel would drop such a NUMA node without a word.
        if (home == all.end() || !(*home)->allowed) {
            throw Error(
                Fault::denied, formatted("the NUMA node of CPU {} has no memory that may be used", number),
                "choose CPUs of other NUMA nodes ('hwtally topology' lists them), or set no memory policy");
        }
        nodes_.push_back((*home)->number);
    }
    nodes_ = distinct(nodes_);
}

void MemoryPolicy::apply() const {
    if (mode_ == Mode::unchanged) return;
    constexpr std::size_t word_bits = 8 * sizeof(unsigned long);
    std::vector<unsigned long> mask(nodes_.back() / word_bits + 1);
    for (const int node : nodes_) mask[node / word_bits] |= 1UL << node % word_bits;
    // The kernel reads one bit fewer than it is told.
    const int policy = mode_ == Mode::bind ? MPOL_BIND : MPOL_INTERLEAVE;
    if (syscall(SYS_set_mempolicy, policy, mask.data(), mask.size() * word_bits + 1) == 0) return;
    throw Error(Fault::system,
                formatted("can't set the memory policy {} for NUMA node {}: {}", name(), range_list(nodes_),
                          errno_text(errno)),
                "it needs a kernel with NUMA, and in a container the call set_mempolicy; or set no policy");
}

const char *MemoryPolicy::name() const {
    return std::array{"unchanged", "interleave", "bind"}[static_cast<std::size_t>(mode_)];
}

}  // namespace hwtally::cli
