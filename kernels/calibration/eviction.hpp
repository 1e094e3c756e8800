// The geometry of a physically indexed cache, from the smallest sets of pages that evict another.
#pragma once

#include "kernels/calibration/probes.hpp"
#include "kernels/calibration/rises.hpp"

namespace hwtally::calibration {

struct Geometry {
    int ways = 0;
    int colours = 0;
    double agreement = 0;  // the share of the finished attempts that gave this
};

// For the cache that ends at the rise. None if no two attempts agree, as for a cache of hashed slices.
std::optional<Geometry> find_geometry(CacheProbes &probes, int cpu, const Rise &rise);

}  // namespace hwtally::calibration
