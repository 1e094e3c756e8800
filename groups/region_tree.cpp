#include "groups/region_tree.hpp"

namespace hwtally {

std::size_t RegionLinker::root_of(std::size_t place) {
    while (shortcuts_[place] != place) place = shortcuts_[place] = shortcuts_[shortcuts_[place]];
    return place;
}

void RegionLinker::set_parent(std::size_t place, std::size_t parent) {
    while (shortcuts_.size() < regions_.size()) shortcuts_.push_back(shortcuts_.size());
    Region &region = regions_[place];
    if (!region.parent && root_of(parent) != place) region.parent = shortcuts_[place] = parent;
    if (region.parent != parent) region.has_other_parents = true;
}

std::vector<std::pair<std::size_t, std::size_t>> in_tree_order(const std::vector<Region> &regions) {
    std::vector<std::vector<std::size_t>> children(regions.size());
    std::vector<std::pair<std::size_t, std::size_t>> waiting;
    for (std::size_t i = regions.size(); i-- > 0;) {
        if (const auto &parent = regions[i].parent) {
            children[*parent].push_back(i);
        } else {
            waiting.emplace_back(i, 0);
        }
    }
    std::vector<std::pair<std::size_t, std::size_t>> ordered;
    while (!waiting.empty()) {
        const auto [place, depth] = ordered.emplace_back(waiting.back());
        waiting.pop_back();
        for (const std::size_t child : children[place]) waiting.emplace_back(child, depth + 1);
    }
    return ordered;
}

}  // namespace hwtally
