// libhwtally's topology, for C++.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hwtally/topology.h"

namespace hwtally::cli {

// The options that put another machine, or another cpuset, in place of this one.
struct TopologyOptions {
    std::optional<std::string> source;
    std::optional<std::string> allowed;

    bool is_this_machine() const { return !source && !allowed; }
};

// Keeps hwloc from loading its plugins while it exists. They serve I/O discovery and take ten times as long
// to load as the topology. hwloc has no switch but the environment, so there must be no other thread.
class WithoutHwlocPlugins {
  public:
    WithoutHwlocPlugins();
    WithoutHwlocPlugins(const WithoutHwlocPlugins &) = delete;
    ~WithoutHwlocPlugins();

  private:
    bool changed_;
};

class Topology {
  public:
    explicit Topology(const TopologyOptions &options = {}, std::uint64_t flags = 0);

    const hwtally_topology *get() const { return handle_.get(); }
    const hwtally_machine &machine() const { return *hwtally_topology_machine(get()); }
    std::string cpu_name() const { return machine().cpu_name == nullptr ? "" : machine().cpu_name; }
    // Of an online CPU.
    const hwtally_cpu &cpu(int number) const { return *hwtally_topology_find_cpu(get(), number); }
    std::vector<const hwtally_cpu *> cpus() const { return all(hwtally_topology_cpu); }
    std::vector<const hwtally_cpu_kind *> kinds() const { return all(hwtally_topology_cpu_kind); }
    std::vector<const hwtally_cache *> caches() const { return all(hwtally_topology_cache); }
    std::vector<const hwtally_numa_node *> numa_nodes() const { return all(hwtally_topology_numa_node); }
    std::vector<const hwtally_domain *> domains() const { return all(hwtally_topology_domain); }

  private:
    template <typename Record>
    std::vector<const Record *> all(const Record *(*at)(const hwtally_topology *, std::size_t)) const {
        std::vector<const Record *> records;
        while (const Record *record = at(get(), records.size())) records.push_back(record);
        return records;
    }

    std::unique_ptr<hwtally_topology, decltype(&hwtally_topology_free)> handle_{nullptr,
                                                                                hwtally_topology_free};
};

// The data caches that a CPU uses, as far as their sizes are known.
std::vector<const hwtally_cache *> data_caches(const Topology &topology, int cpu);
// The size of each last-level cache that one of the CPUs uses.
std::vector<std::uint64_t> last_level_caches(const Topology &topology, const std::vector<int> &cpus);

inline std::vector<int> numbers(hwtally_cpu_list list) {
    return {list.cpus, list.cpus + list.count};
}

// Ascending, and each once.
std::vector<int> distinct(std::vector<int> values);

}  // namespace hwtally::cli
