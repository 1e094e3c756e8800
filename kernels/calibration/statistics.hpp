#pragma once

#include <algorithm>
#include <vector>

namespace hwtally::calibration {

// Of one value at least.
inline double lower_median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[(values.size() - 1) / 2];
}

inline bool are_alike(double first, double second, double tolerance) {
    return std::max(first, second) <= std::min(first, second) * (1 + tolerance);
}

// Measures twice, and twice more if the two differ.
template <typename Measure>
double confirmed(Measure &&measure, double tolerance = 0.1) {
    const double first = measure(), second = measure();
    if (are_alike(first, second, tolerance)) return (first + second) / 2;
    std::vector<double> values{first, second, measure(), measure()};
    std::ranges::sort(values);
    std::size_t closest = 0;
    for (std::size_t i = 1; i + 1 < values.size(); ++i) {
        if (values[i + 1] - values[i] < values[closest + 1] - values[closest]) closest = i;
    }
    return (values[closest] + values[closest + 1]) / 2;
}

}  // namespace hwtally::calibration
