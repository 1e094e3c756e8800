#include <algorithm>
#include <cmath>

#include "client/cli/render/writers/text.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

struct LogarithmicAxis {
    double low = HUGE_VAL, high = 0;
    std::size_t steps;

    void include(double value) {
        low = std::min(low, value);
        high = std::max(high, value);
    }
    bool holds(double value) const { return value >= low && value <= high; }
    std::size_t step_of(double value) const {
        const double share = high > low ? std::log(value / low) / std::log(high / low) : 0.5;
        return std::lround(share * static_cast<double>(steps - 1));
    }
    double value_at(std::size_t step) const {
        return low * std::pow(high / low, static_cast<double>(step) / static_cast<double>(steps - 1));
    }
};

// A kernel may declare no bytes.
bool has_logarithms(const PlotPoint &point) {
    return point.x >= 1 && point.y > 1e-100 && point.y < 1e100;
}

}  // namespace

void TextReport::chart(const Chart &chart) {
    constexpr std::string_view marks = "*o+x#@%&=~abcdefgh";
    const Plot *plot = std::get_if<Plot>(&chart);
    if (plot == nullptr || !plot->is_in_text) return;
    LogarithmicAxis x{.steps = 65}, y{.steps = 13};
    for (const PlotSeries &series : plot->series) {
        for (const PlotPoint &point : series.points) {
            if (!has_logarithms(point)) continue;
            x.include(point.x);
            y.include(point.y.value_or(0));
        }
    }
    if (y.high == 0) return;
    std::vector<std::string> canvas(y.steps, std::string(x.steps + 1, ' '));
    std::string base(x.steps, '-'), labels(x.steps + 8, ' '), text = "\n" + plot->title + ":";
    for (const auto &[place, name] : plot->marks) {
        if (x.holds(place)) base.replace(x.step_of(place), name.size(), name);
    }
    for (std::uint64_t size = 1; size < std::uint64_t{1} << 62; size *= 4) {
        const auto place = static_cast<double>(size);
        if (x.holds(place)) labels.replace(x.step_of(place), short_size(size).size(), short_size(size));
    }
    for (const PlotSeries &series : plot->series) {
        const char mark = marks[series.colour % marks.size()];
        text += formatted("  {} {}", mark, series.name);
        for (const PlotPoint &point : series.points) {
            if (!has_logarithms(point)) continue;
            // A point that another would hide goes beside it.
            std::string &row = canvas[y.step_of(point.y.value_or(0))];
            const std::size_t at = x.step_of(point.x);
            row[row[at] == ' ' ? at : at + 1] = mark;
        }
    }
    const auto add_line = [&](const std::string &label, char edge, const std::string &line) {
        text += formatted("\n{:>9} {}{}", label, edge, line.substr(0, line.find_last_not_of(' ') + 1));
    };
    for (std::size_t row = y.steps; row-- > 0;)
        add_line(row % 2 == 0 ? figure_text(y.value_at(row)) : "", '|', canvas[row]);
    add_line("", '+', base);
    add_line("bytes", ' ', labels);
    preformatted(text + "\n");
}

}  // namespace hwtally::cli
