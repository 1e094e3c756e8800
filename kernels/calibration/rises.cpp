#include "kernels/calibration/rises.hpp"

#include <algorithm>
#include <cmath>

namespace hwtally::calibration {
namespace {

// Noise only ever adds time.
std::vector<double> lower_envelope(std::vector<double> values) {
    for (std::size_t i = values.size(); i-- > 1;) values[i - 1] = std::min(values[i - 1], values[i]);
    return values;
}

// The share of the pages that have at least as many others of their colour as there are ways. The paper takes
// the share of the colours that overflow, but those hold more than their share of the pages.
double binomial_miss_rate(double pages, double ways, double colours) {
    if (pages <= ways) return 0;
    if (colours <= 1) return 1;
    const double chance = 1 / colours;
    double term = std::pow(1 - chance, pages - 1), fewer = 0;
    for (int others = 0; others < static_cast<int>(ways); ++others) {
        fewer += term;
        term *= (pages - 1 - others) / (others + 1) * chance / (1 - chance);
    }
    return std::max(1 - fewer, 0.0);
}

// The time of a miss is fitted too, since the curve may end before all loads miss.
double divergence(const Curve &curve, double hit_ns, double page_bytes, double size, double ways) {
    std::vector<double> rates;
    double along = 0, norm = 0;
    for (std::size_t i = 0; i < curve.x.size(); ++i) {
        rates.push_back(binomial_miss_rate(curve.x[i] / page_bytes, ways, size / ways / page_bytes));
        along += rates[i] * (curve.y[i] - hit_ns);
        norm += rates[i] * rates[i];
    }
    const double climb = std::ranges::max(curve.y) - hit_ns;
    const double miss_ns = std::clamp(norm > 0 ? along / norm : 0, 0.8 * climb, 1.25 * climb);
    double sum = 0;
    for (std::size_t i = 0; i < rates.size(); ++i)
        sum += std::abs((curve.y[i] - hit_ns) / miss_ns - rates[i]);
    return sum / static_cast<double>(rates.size());
}

}  // namespace

std::vector<double> size_ladder(double first, double last, int parts) {
    std::vector<double> sizes;
    for (int octave = std::ilogb(first); octave <= std::ilogb(last); ++octave) {
        for (int part = 0; part < parts; ++part) {
            const double size = std::ldexp(parts + part, octave) / parts;
            if (size >= first && size <= last) sizes.push_back(size);
        }
    }
    return sizes;
}

std::vector<Rise> find_rises(const Curve &curve, double least_factor) {
    constexpr double flat_gradient = 0.04, share_of_peak = 0.2, least_size_ratio = 2.8;
    const std::vector<double> ns = lower_envelope(curve.y);
    if (ns.size() < 4) return {};
    // That of point i spans two steps, so that one flat step does not end a rise.
    std::vector<double> gradients(ns.size());
    for (std::size_t i = 1; i + 1 < ns.size(); ++i) gradients[i] = std::log(ns[i + 1] / ns[i - 1]);

    std::vector<std::pair<std::size_t, std::size_t>> spans;
    while (std::ranges::max(gradients) > 2 * flat_gradient) {
        const auto peak = static_cast<std::size_t>(std::ranges::max_element(gradients) - gradients.begin());
        const auto goes_on = [&](std::size_t from, std::size_t to) {
            // Down into a valley, but not up its other side.
            const bool is_steep = std::min(gradients[from], gradients[to]) > share_of_peak * gradients[peak];
            return gradients[to] > flat_gradient && (is_steep || gradients[to] < gradients[from]);
        };
        std::size_t first = peak, last = peak;
        while (goes_on(first, first - 1)) --first;
        while (goes_on(last, last + 1)) ++last;
        for (std::size_t i = first; i <= last; ++i) gradients[i] = 0;
        if (ns[last + 1] / ns[first - 1] >= std::sqrt(least_factor)) spans.emplace_back(first - 1, last + 1);
    }
    std::ranges::sort(spans);

    const auto rise_over = [&](std::size_t first, std::size_t last) {
        const auto last_below = [&](double limit_ns) {
            std::size_t point = first;
            while (ns[point + 1] < limit_ns) ++point;
            return curve.x[point];
        };
        const double middle_ns = (ns[first] + ns[last]) / 2;
        return Rise{curve.x[first],
                    curve.x[last],
                    last_below(middle_ns),
                    last_below(std::min(middle_ns, 3 * ns[first])),
                    ns[first],
                    ns[last]};
    };
    // Humps with no plateau between them are one cache, such as one that other guests of a host use too.
    std::vector<Rise> rises;
    std::size_t open_first = 0;
    for (const auto &[first, last] : spans) {
        if (!rises.empty() &&
            rise_over(first, last).middle_size < least_size_ratio * rises.back().middle_size) {
            rises.back() = rise_over(open_first, last);
        } else {
            rises.push_back(rise_over(open_first = first, last));
        }
    }
    std::erase_if(rises, [&](const Rise &rise) { return rise.high_ns < least_factor * rise.low_ns; });
    return rises;
}

Step steepest_step(const Curve &curve, const Rise &rise) {
    const std::vector<double> ns = lower_envelope(curve.y);
    Step steepest{rise.middle_size, 0};
    for (std::size_t i = 0; i + 1 < ns.size(); ++i) {
        const double share = (ns[i + 1] - ns[i]) / (rise.high_ns - rise.low_ns);
        if (curve.x[i] >= rise.first_size && curve.x[i] < rise.last_size && share > steepest.share)
            steepest = {curve.x[i], std::min(share, 1.0)};
    }
    return steepest;
}

BinomialFit fit_binomial(const Curve &curve, double hit_ns, double page_bytes) {
    std::vector<BinomialFit> fits;
    for (const double size : size_ladder(curve.x.front(), curve.x.back(), 8)) {
        for (const double ways : {2, 3, 4, 6, 8, 9, 10, 11, 12, 14, 15, 16, 18, 20, 24, 32})
            fits.push_back({size, divergence(curve, hit_ns, page_bytes, size, ways)});
    }
    std::ranges::sort(fits, {}, &BinomialFit::error);
    fits.resize(5);
    return *std::ranges::max_element(fits, {}, [&](const BinomialFit &fit) {
        return std::ranges::count(fits, fit.size, &BinomialFit::size);
    });
}

}  // namespace hwtally::calibration
