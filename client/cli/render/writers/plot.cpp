#include <algorithm>
#include <array>
#include <cmath>

#include "client/cli/render/model/cells.hpp"
#include "client/cli/render/writers/document.hpp"
#include "client/cli/render/writers/html.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"
#include "common/text/width.hpp"

namespace hwtally::cli {
namespace {

using Scale = PlotAxis::Scale;
constexpr std::size_t colour_count = 7;

constexpr double lane_height = 14;

bool is_linear(Scale scale) {
    return scale == Scale::linear || scale == Scale::counts;
}

bool can_draw(Scale scale, double value) {
    return std::abs(value) < 1e100 && (is_linear(scale) || value > (scale == Scale::bytes ? 0.5 : 1e-100));
}

// An axis, laid from one pixel to another.
class Ruler {
  public:
    Ruler(const PlotAxis &axis, std::vector<double> values, double from, double to, bool ends_on_tick)
        : scale_(axis.scale), from_(from), to_(to) {
        for (const double value : axis.reaches) {
            if (can_draw(scale_, value)) values.push_back(value);
        }
        if (is_linear(scale_)) values.push_back(0);
        low_ = std::ranges::min(values);
        high_ = std::ranges::max(values);
        const double most_ticks = std::abs(to - from) / (to > from ? 62 : 26);
        is_linear(scale_) ? divide_evenly(most_ticks, ends_on_tick) : divide_by_powers(most_ticks);
    }

    double pixel(double value) const {
        const double share = is_linear(scale_) ? (value - low_) / (high_ - low_)
                                               : std::log(value / low_) / std::log(high_ / low_);
        return from_ + (to_ - from_) * share;
    }
    bool holds(double value) const { return value >= low_ && value <= high_; }
    std::string tick_text(double value) const {
        return scale_ == Scale::bytes && value < 0x1p63 ? short_size(static_cast<std::uint64_t>(value))
                                                        : brief(value);
    }

    std::vector<double> ticks;

  private:
    void divide_evenly(double most_ticks, bool ends_on_tick) {
        if (high_ - low_ < 1e-100) high_ = 1;
        const double least = std::max((high_ - low_) / most_ticks, scale_ == Scale::counts ? 1.0 : 0.0);
        const double power = std::pow(10, std::floor(std::log10(least)));
        const double step = power * (least <= power       ? 1
                                     : least <= 2 * power ? 2
                                     : least <= 5 * power ? 5
                                                          : 10);
        low_ = std::floor(low_ / step) * step;
        if (ends_on_tick) high_ = std::ceil(high_ / step) * step;
        for (long i = std::lround(low_ / step); static_cast<double>(i) <= high_ / step + 1e-9; ++i)
            ticks.push_back(static_cast<double>(i) * step);
    }

    void divide_by_powers(double most_ticks) {
        const double margin = std::max(std::pow(high_ / low_, 0.04), high_ < 3 * low_ ? 1.6 : 1.0);
        low_ /= margin;
        high_ *= margin;
        const double base = scale_ == Scale::bytes ? 2 : 10;
        const auto first = static_cast<int>(std::floor(std::log(low_) / std::log(base)));
        const auto last = static_cast<int>(std::ceil(std::log(high_) / std::log(base)));
        const double powers = std::log(high_ / low_) / std::log(base);
        const auto stride = static_cast<int>(std::ceil(powers / most_ticks));
        const bool has_room = base == 10 && 3 * powers <= most_ticks + 2;
        for (int power = first; power <= last; ++power) {
            for (const double digit : {1, 2, 5}) {
                const double value = digit * std::pow(base, power);
                if (power % stride == 0 && (digit == 1 || has_room) && holds(value)) ticks.push_back(value);
            }
        }
    }

    Scale scale_;
    double from_, to_, low_, high_;
};

struct Spot {
    double x, y;
};

class Canvas {
  public:
    Canvas(const Plot &plot, const std::vector<double> &xs, const std::vector<double> &ys)
        : plot_(plot),
          width_(std::array{370, 560, 880}[static_cast<std::size_t>(plot.size)]),
          height_(std::array{160, 300, 430}[static_cast<std::size_t>(plot.size)]),
          top_(plot.marks.empty() ? 10 : 20),
          left_(plot.y.label.empty() ? 52 : 64),
          x_(plot.x, xs, left_, right(), false),
          y_(plot.y, ys, bottom(), top_, true) {}

    std::string svg() {
        draw_frame();
        for (std::size_t lane = 0; lane < plot_.lanes.size(); ++lane) draw_lane(lane);
        for (const PlotSeries &series : plot_.series) {
            svg_ += formatted("<g class='c{}'>", series.colour % colour_count);
            if (series.has_line) draw_line(series);
            draw_dots(series);
            svg_ += "</g>\n";
        }
        for (const PlotSeries &series : plot_.series) {
            for (const PlotPoint &point : series.points) draw_label(point);
        }
        return formatted("<svg viewBox=\"0 0 {} {}\" role='img' aria-label=\"{}\">\n{}</svg>", width_,
                         height_ + lane_height * static_cast<double>(plot_.lanes.size()),
                         markup_escaped(plot_.title), svg_);
    }

  private:
    double right() const { return width_ - 16; }
    double bottom() const { return height_ - 36; }

    std::optional<Spot> spot_of(const PlotPoint &point) const {
        if (!point.y || !can_draw(plot_.x.scale, point.x) || !can_draw(plot_.y.scale, *point.y))
            return std::nullopt;
        return Spot{x_.pixel(point.x), y_.pixel(*point.y)};
    }

    void write(Spot at, const std::string &text, std::string_view anchor, std::string_view more = "") {
        svg_ += element("text", text,
                        formatted(" x='{:.1f}' y='{:.1f}' text-anchor='{}'{}", at.x, at.y, anchor, more));
    }

    void draw_upright(double value, std::string_view style) {
        svg_ += formatted(R"(<path class="{}" d="M{:.1f} {}V{}"/>)", style, x_.pixel(value), top_, bottom());
    }

    void draw_frame() {
        for (const double tick : y_.ticks) {
            svg_ += formatted(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", left_, y_.pixel(tick), right());
            write({left_ - 6, y_.pixel(tick) + 4}, y_.tick_text(tick), "end");
        }
        for (const double tick : x_.ticks) {
            draw_upright(tick, "grid");
            write({x_.pixel(tick), bottom() + 15}, x_.tick_text(tick), "middle");
        }
        write({(left_ + right()) / 2, height_ - 5}, plot_.x.label, "middle");
        if (!plot_.y.label.empty())
            write({-(top_ + bottom()) / 2, 13}, plot_.y.label, "middle", " transform=\"rotate(-90)\"");
        for (const auto &[value, name] : plot_.marks) {
            if (!x_.holds(value)) continue;
            draw_upright(value, "mark");
            write({x_.pixel(value), top_ - 5}, name, "middle");
        }
        double drawn_to = 0;
        for (const auto &[from, to] : plot_.gaps) {
            if (!x_.holds(from) || !x_.holds(to) || x_.pixel(to) <= drawn_to) continue;
            const double start = std::max(x_.pixel(from), drawn_to);
            drawn_to = std::max(x_.pixel(to), start + 1);
            svg_ += formatted(
                "<rect class='gap' x='{:.1f}' y='{}' width='{:.1f}' height='{}'><title>n/a</title></rect>",
                start, top_, drawn_to - start, bottom() - top_);
        }
    }

    void draw_lane(std::size_t place) {
        constexpr std::size_t longest_name = 24;
        const PlotLane &lane = plot_.lanes[place];
        const double top = height_ + lane_height * static_cast<double>(place);
        std::string path;
        for (const auto &[from, to] : lane.spans) {
            const double start = std::min(x_.pixel(from), right()), end = std::min(x_.pixel(to), right());
            path += formatted("M{0:.1f} {1}h{2:.1f}v{3}H{0:.1f}z", start, top, std::max(end - start, 0.7),
                              lane_height - 3);
        }
        svg_ += formatted("<path class='lane c{}{}' d='{}'>{}</path>", 1 + place % (colour_count - 2),
                          lane.is_faint ? " sparse" : "", path, element("title", lane.name));
        const bool is_short = lane.name.size() <= longest_name;
        write({2, top + lane_height - 4},
              is_short ? lane.name : valid_utf8(lane.name.substr(0, longest_name)) + "…", "start",
              " class='label'");
    }

    // Of the points in one column of pixels, only the first, the extremes and the last can be seen.
    void draw_line(const PlotSeries &series) {
        std::string path;
        std::vector<Spot> column;
        char command = 'M';
        const auto flush = [&] {
            if (column.size() > 4) {
                const auto [lowest, highest] = std::ranges::minmax(column, {}, &Spot::y);
                column = {column.front(), lowest, highest, column.back()};
            }
            for (const Spot &spot : column)
                path += formatted("{}{:.1f} {:.1f}", std::exchange(command, 'L'), spot.x, spot.y);
            column.clear();
        };
        bool is_broken = false;
        for (const PlotPoint &point : series.points) {
            const auto spot = spot_of(point);
            is_broken = is_broken || !spot;
            if (!spot) continue;
            if (!column.empty() && std::abs(spot->x - column.front().x) >= 1) {
                const bool shows_break = is_broken && std::abs(spot->x - column.back().x) >= 1;
                flush();
                if (shows_break) command = 'M';
            }
            is_broken = false;
            column.push_back(*spot);
        }
        flush();
        svg_ += formatted(R"(<path class="line{}" d="{}"/>)", series.colour < colour_count ? "" : " dashed",
                          path);
    }

    void draw_dots(const PlotSeries &series) {
        for (const PlotPoint &point : series.points) {
            const auto spot = spot_of(point);
            if (!spot || point.tip.empty()) continue;
            svg_ += formatted("<circle cx='{:.1f}' cy='{:.1f}' r='{}'{}>{}</circle>", spot->x, spot->y,
                              series.has_line || point.is_faint ? 2.5 : 4.5,
                              point.is_faint ? " class='faint'" : "", element("title", point.tip));
            if (!series.has_line && !point.is_faint)
                taken_.push_back({spot->x - 3, spot->x + 3, spot->y - 3, spot->y + 3});
        }
    }

    // Takes the first free place around the point. Earlier labels win.
    void draw_label(const PlotPoint &point) {
        const auto spot = spot_of(point);
        if (!spot || point.label.empty()) return;
        const double length = 7.2 * static_cast<double>(display_width(point.label));
        for (const Spot shift : {Spot{7, -4},
                                 {-7 - length, -4},
                                 {7, 12},
                                 {-7 - length, 12},
                                 {-length / 2, -9},
                                 {-length / 2, 18}}) {
            const Spot at{spot->x + shift.x, spot->y + shift.y};
            const Box box{at.x, at.x + length, at.y - 11, at.y + 2};
            const auto overlaps = [&](const Box &other) {
                return box.left < other.right && other.left < box.right && box.top < other.bottom &&
                       other.top < box.bottom;
            };
            if (box.left < left_ || box.right > width_ || box.top < 0 || box.bottom > bottom() ||
                std::ranges::any_of(taken_, overlaps))
                continue;
            taken_.push_back(box);
            const bool ends_at_point = shift.x < -length;
            return write({ends_at_point ? box.right : box.left, at.y}, point.label,
                         ends_at_point ? "end" : "start", " class='label'");
        }
    }

    struct Box {
        double left, right, top, bottom;
    };

    const Plot &plot_;
    double width_, height_, top_, left_;
    Ruler x_, y_;
    std::vector<Box> taken_;
    std::string svg_;
};

}  // namespace

std::string plot_svg(const Plot &plot) {
    std::vector<double> xs, ys;
    for (const PlotSeries &one : plot.series) {
        for (const PlotPoint &point : one.points) {
            if (!point.y || !can_draw(plot.x.scale, point.x) || !can_draw(plot.y.scale, *point.y)) continue;
            xs.push_back(point.x);
            ys.push_back(*point.y);
        }
    }
    return xs.empty() ? "" : Canvas(plot, xs, ys).svg();
}

std::string plot_markup(const Plot &plot) {
    std::string legend;
    for (const PlotSeries &one : plot.series) {
        if (one.name.empty()) continue;
        const char *style = !one.has_line ? " dot" : one.colour < colour_count ? "" : " dashed";
        legend += formatted("<span><i class=\"c{}{}\"></i>{}</span>", one.colour % colour_count, style,
                            markup_escaped(one.name));
    }
    const std::string svg = plot_svg(plot);
    if (svg.empty() && plot.if_empty.empty()) return "";
    const std::string drawn = svg.empty() ? element("p", plot.if_empty, " class=note")
                                          : svg + "<div class=legend>" + legend + "</div>";
    return formatted("<figure>{}{}</figure>\n", element("figcaption", plot.title), drawn);
}

}  // namespace hwtally::cli
