#include "client/cli/measure/topology/topology.hpp"

#include <algorithm>
#include <cstdlib>

#include "client/cli/render/terminal/messages.hpp"
#include "common/os/overwrite_guard.hpp"

namespace hwtally::cli {
namespace {

constexpr const char *plugin_path = "HWLOC_PLUGINS_PATH";

}  // namespace

std::vector<const hwtally_cache *> data_caches(const Topology &topology, int cpu) {
    auto caches = topology.caches();
    const auto has_cpu = [&](hwtally_cpu_list group) {
        return std::count(group.cpus, group.cpus + group.count, cpu) > 0;
    };
    std::erase_if(caches, [&](const hwtally_cache *cache) {
        return cache->type == HWTALLY_CACHE_INSTRUCTION || cache->size_bytes == 0 ||
               std::none_of(cache->groups, cache->groups + cache->group_count, has_cpu);
    });
    return caches;
}

std::vector<std::uint64_t> last_level_caches(const Topology &topology, const std::vector<int> &cpus) {
    auto caches = topology.caches();
    std::ranges::stable_sort(caches, std::greater(), &hwtally_cache::level);
    std::vector<std::uint64_t> sizes;
    std::vector<int> left = cpus;
    for (const auto *cache : caches) {
        for (std::size_t i = 0; i < cache->group_count && cache->type != HWTALLY_CACHE_INSTRUCTION; ++i) {
            const auto sharing = numbers(cache->groups[i]);
            if (std::erase_if(left, [&](int cpu) { return std::ranges::count(sharing, cpu) > 0; }) > 0)
                sizes.push_back(cache->size_bytes);
        }
    }
    return sizes;
}

WithoutHwlocPlugins::WithoutHwlocPlugins() : changed_(std::getenv(plugin_path) == nullptr) {
    if (changed_) setenv(plugin_path, "", 1);
}

WithoutHwlocPlugins::~WithoutHwlocPlugins() {
    if (changed_) unsetenv(plugin_path);
}

Topology::Topology(const TopologyOptions &options, std::uint64_t flags) {
    if (options.source) note_input(*options.source);
    const hwtally_topology_options request{sizeof request, options.source ? options.source->c_str() : nullptr,
                                           options.allowed ? options.allowed->c_str() : nullptr, flags};
    hwtally_topology *loaded = nullptr;
    const WithoutHwlocPlugins quick;
    check(hwtally_topology_load(&request, &loaded));
    handle_.reset(loaded);
}

std::vector<int> distinct(std::vector<int> values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

}  // namespace hwtally::cli
