// Regions below their parents.
#pragma once

#include "groups/regions.hpp"

namespace hwtally {

// Gives the regions of a list their parents. The list may grow meanwhile; nothing else may set a parent.
class RegionLinker {
  public:
    explicit RegionLinker(std::vector<Region> &regions) : regions_(regions) {}

    // Puts a region below another, unless that would close a circle or it has another parent.
    void set_parent(std::size_t place, std::size_t parent);

  private:
    std::size_t root_of(std::size_t place);

    std::vector<Region> &regions_;
    std::vector<std::size_t> shortcuts_;  // from each region to an ancestor; from a root to itself
};

// Each region's place in the list with its depth, below its parent.
std::vector<std::pair<std::size_t, std::size_t>> in_tree_order(const std::vector<Region> &regions);

}  // namespace hwtally
