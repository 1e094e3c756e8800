// Lays the cells of a heat map out as the CPUs lie in one machine.
#pragma once

#include <map>
#include <set>

#include "client/cli/render/model/charts.hpp"
#include "client/cli/result/provenance.hpp"

namespace hwtally::cli {

class CpuLayout {
  public:
    void add(const std::vector<CpuPlace> &places);

    // In the machine's order. Of a counter that CPUs share, the ones that don't carry it are left out.
    std::vector<HeatCell> cells(const std::vector<std::pair<int, Value>> &values, bool is_shared) const;

  private:
    struct Place {
        int socket = -1, numa_node = -1, cache = -1, core = -1;
    };
    Place place_of(int cpu) const;

    std::map<int, Place> places_;
    std::set<std::pair<int, int>> sockets_and_numa_nodes_;
    std::set<int> caches_, cores_;
};

}  // namespace hwtally::cli
