// A run and its regions, held against the ceilings of the node's calibration.
#pragma once

#include <cstdint>
#include <optional>

#include "groups/note.hpp"

namespace hwtally::cli {

// For the cores that were used.
struct Roof {
    double mflop_per_s = 0;
    double mbyte_per_s = 0;
    std::string level;  // that the bandwidth is of
    std::string bound;  // "compute", or the level
    double share = 0;   // of the ceiling that bounds it

    // For FLOPs of unknown precision. The peak above is then the higher one, and the share the least that it
    // can be; the bound is "compute or LEVEL" if it depends on the precision.
    std::optional<double> dp_mflop_per_s, most_share;

    static Roof of_either_precision(double rate, double dp_peak, double sp_peak, double mbyte_per_s,
                                    double bandwidth, const std::string &level);
    bool operator==(const Roof &) const = default;
};

struct RooflinePoint {
    std::optional<std::string> region;  // none for the whole run
    bool is_declared = false;
    double mflop_per_s = 0, mbyte_per_s = 0;
    // The parts of the FLOP rate. The third is for counters that can't tell the precisions apart.
    double dp_mflop_per_s = 0, sp_mflop_per_s = 0, mixed_mflop_per_s = 0;
    double coverage = 1;    // of those rates
    std::vector<int> cpus;  // if they are known
    std::size_t cores = 0;  // of the roof; estimated, if the CPUs are not known
    std::optional<Roof> roof;
    std::string reason;        // why there is no roof
    bool is_function = false;  // then region is its name

    std::optional<double> intensity() const {
        return mbyte_per_s > 0 ? std::optional(mflop_per_s / mbyte_per_s) : std::nullopt;
    }
    bool operator==(const RooflinePoint &) const = default;
};

struct Roofline {
    std::vector<RooflinePoint> points;  // the whole run's comes first, if it has one
    std::optional<std::uint64_t> calibration;
    Notes notes;

    bool exceeds_a_roof() const;
    // Those that say how to read the points.
    void add_notes_on_points();
    bool operator==(const Roofline &) const = default;
};

}  // namespace hwtally::cli
