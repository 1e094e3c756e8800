#include "client/cli/render/views/cpu_layout.hpp"

#include <array>

#include "common/text/format.hpp"

namespace hwtally::cli {

void CpuLayout::add(const std::vector<CpuPlace> &places) {
    for (const auto &[cpu, socket, numa_node, cache, core] : places) {
        const Place place{socket.value_or(-1), numa_node.value_or(-1), cache.value_or(-1), core.value_or(-1)};
        places_[cpu] = place;
        sockets_and_numa_nodes_.insert({place.socket, place.numa_node});
        caches_.insert(place.cache);
        cores_.insert(place.core);
    }
}

CpuLayout::Place CpuLayout::place_of(int cpu) const {
    const auto found = places_.find(cpu);
    return found == places_.end() ? Place() : found->second;
}

std::vector<HeatCell> CpuLayout::cells(const std::vector<std::pair<int, Value>> &values,
                                       bool is_shared) const {
    std::set<int> measured_sockets;
    std::multimap<std::array<int, 5>, const Value *> in_order;
    for (const auto &[cpu, value] : values) {
        const Place place = place_of(cpu);
        if (value.number) measured_sockets.insert(place.socket);
        in_order.insert({{place.socket, place.numa_node, place.cache, place.core, cpu}, &value});
    }
    const bool shows_caches =
        caches_.size() > sockets_and_numa_nodes_.size() && caches_.size() < cores_.size();
    std::vector<HeatCell> cells;
    for (const auto &[key, value] : in_order) {
        const auto [socket, numa_node, cache, core, cpu] = key;
        if (is_shared && !value->number && measured_sockets.contains(socket)) continue;
        HeatCell cell{std::to_string(cpu), formatted("{}CPU {}", is_shared ? "read on " : "", cpu), *value};
        if (socket >= 0) cell.boxes.push_back(formatted("Socket {}", socket));
        if (numa_node >= 0 && !is_shared) cell.boxes.push_back(formatted("NUMA node {}", numa_node));
        if (cache >= 0 && shows_caches && !is_shared)
            cell.boxes.push_back(formatted("Last cache of CPU {}", cache));
        if (core >= 0) cell.stack = std::to_string(core);
        cells.push_back(std::move(cell));
    }
    return cells;
}

}  // namespace hwtally::cli
