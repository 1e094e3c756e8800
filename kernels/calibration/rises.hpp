// Reads cache sizes from a curve of latency over size, as Servet does (Gonzalez-Dominguez et al., 2010).
#pragma once

#include "kernels/calibration/model.hpp"

namespace hwtally::calibration {

// Where the latency climbs from one plateau to the next.
struct Rise {
    double first_size, last_size;  // the ends of the plateaus around it
    double middle_size;            // the last at which less than half of it is climbed
    // The same, but at no more than three times low_ns. A rise may hold a further level that is too small for
    // a plateau, as a last level is when other guests have filled it.
    double onset_size;
    double low_ns, high_ns;
};

// The peaks of the gradient around which the latency grows by that factor at least, by size. Sizes ascend by
// about a quarter of an octave.
std::vector<Rise> find_rises(const Curve &curve, double least_factor);

struct Step {
    double size;   // before the step
    double share;  // of the whole rise
};
Step steepest_step(const Curve &curve, const Rise &rise);

struct BinomialFit {
    double size;
    double error;  // the mean divergence of the miss rates
};
// For a physically indexed cache whose pages are placed at random. The curve covers the rise alone.
BinomialFit fit_binomial(const Curve &curve, double hit_ns, double page_bytes);

// Sizes of the form (parts + k) / parts times a power of two, from first to last.
std::vector<double> size_ladder(double first, double last, int parts);

}  // namespace hwtally::calibration
