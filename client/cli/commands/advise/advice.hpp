// Where to put threads, and how to block their data, by a calibration.
#pragma once

#include "client/cli/result/calibration_record.hpp"

namespace hwtally::cli {

struct PlacementAdvice {
    calibration::Cpus cpus;  // in the order of the threads
    std::string reason;
};

// Each takes that many of the usable CPUs, and throws if the calibration lacks the part that it needs.
PlacementAdvice place_memory_bound(const CalibrationRecord &record, const calibration::Cpus &usable,
                                   std::size_t threads);
PlacementAdvice place_cache_sharing(const CalibrationRecord &record, const calibration::Cpus &usable,
                                    std::size_t threads);
PlacementAdvice place_communicating(const CalibrationRecord &record, const calibration::Cpus &usable,
                                    std::size_t threads);

struct Tiling {
    Document tiles = Document::array();
    std::string omissions;  // a sentence for each cause of a cache that has no tile, each after a blank
};

// For a thread on each of the CPUs.
Tiling advise_tiles(const CalibrationRecord &record, const calibration::Cpus &cpus, std::uint64_t arrays,
                    std::uint64_t element_bytes);

}  // namespace hwtally::cli
