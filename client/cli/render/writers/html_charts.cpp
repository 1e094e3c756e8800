#include <algorithm>

#include "client/cli/render/model/cells.hpp"
#include "client/cli/render/writers/document.hpp"
#include "client/cli/render/writers/html.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

// From 0, or the least value if that is negative, to the greatest.
class HeatScale {
  public:
    void include(const Value &value) {
        has_missing_ = has_missing_ || !value.number;
        low_ = std::min(low_, value.number.value_or(0));
        high_ = std::max(high_, value.number.value_or(0));
    }

    // The stylesheet's class. What was not measured is hatched.
    std::string shade(const Value &value) const {
        if (!value.number) return "none";
        const double range = high_ / 2 - low_ / 2;
        const double share = range > 0 ? (*value.number / 2 - low_ / 2) / range : 0;
        return formatted("h{}", std::min(static_cast<int>(share * shades), shades - 1));
    }

    std::string legend() const {
        std::string html = "<div class=scale>" + element("span", readable(low_));
        for (int i = 0; i < shades && high_ > low_; ++i) html += formatted("<i class=h{}></i>", i);
        html += high_ > low_ ? element("span", readable(high_)) : "<i class=h0></i><span></span>";
        return html + (has_missing_ ? "<i class=none></i><span>n/a</span>" : "") + "</div>";
    }

  private:
    static constexpr int shades = 8;

    double low_ = 0, high_ = 0;
    bool has_missing_ = false;
};

std::string heat_cell(const HeatCell &cell, const HeatScale &scale, bool shows_value) {
    const Value &value = cell.value;
    const std::string tip = value.number ? Footnotes().cell(value) : "n/a: " + value.reason;
    const char *mark = value.is_lower_bound ? "≥" : value.coverage < 1 ? "~" : "";
    const std::string shown = value.number ? mark + brief(*value.number) : "n/a";
    return formatted(R"(<div class="cell {}" title="{}">{}{}</div>)", scale.shade(value),
                     markup_escaped(cell.name + ": " + tip),
                     markup_escaped(shows_value ? cell.name : cell.label),
                     shows_value ? element("b", shown) : "");
}

std::string in_boxes(const std::vector<HeatCell> &cells,
                     const std::function<std::string(const HeatCell &)> &draw) {
    std::string html = "<div class=map>";
    const HeatCell *last = nullptr;
    for (const HeatCell &cell : cells) {
        const std::size_t kept =
            last == nullptr ? 0 : std::ranges::mismatch(cell.boxes, last->boxes).in1 - cell.boxes.begin();
        if (last == nullptr || cell.boxes != last->boxes || cell.stack.empty() || cell.stack != last->stack) {
            for (std::size_t i = kept; last != nullptr && i <= last->boxes.size(); ++i) html += "</div>";
            for (std::size_t i = kept; i < cell.boxes.size(); ++i)
                html += "\n<div class=box>" + element("b", cell.boxes[i]);
            html += "<div class=core>";
        }
        html += draw(cell);
        last = &cell;
    }
    for (std::size_t i = 0; last != nullptr && i <= last->boxes.size(); ++i) html += "</div>";
    return html + "</div>";
}

std::string heat_map_markup(const HeatMap &map) {
    constexpr std::size_t most_with_values = 64;
    HeatScale scale;
    for (const HeatCell &cell : map.cells) scale.include(cell.value);
    const auto draw = [&](const HeatCell &cell) {
        return heat_cell(cell, scale, map.cells.size() <= most_with_values);
    };
    return (map.remark.empty() ? "" : element("p", map.remark, " class=note")) + scale.legend() +
           in_boxes(map.cells, draw);
}

struct ChartMarkup {
    std::size_t id;

    std::string operator()(const Plot &plot) const { return plot_markup(plot); }

    // Radio buttons and the stylesheet do the switching.
    std::string operator()(const HeatMaps &maps) const {
        std::string html = "<div class=tabs>";
        for (std::size_t i = 0; i < maps.size(); ++i) {
            html += formatted(
                "<input type=radio name=t{0} id=t{0}-{1}{2}><label for=t{0}-{1}>{3}</label>"
                "<div class=panel>{4}</div>\n",
                id, i, i == 0 ? " checked" : "", markup_escaped(maps[i].title), heat_map_markup(maps[i]));
        }
        return html + "</div>\n";
    }

    std::string operator()(const Layout &layout) const {
        return in_boxes(layout.cells, [](const HeatCell &cell) {
            return element("div", cell.label,
                           cell.value.number ? R"( class="cell h2")" : R"( class="cell none")");
        });
    }

    std::string operator()(const HeatTable &heat) const {
        HeatScale scale;
        for (const auto &row : heat.values) {
            for (const Value &value : row) scale.include(value);
        }
        std::string html = "<div class=scroll><table class=matrix>";
        for (std::size_t r = 0; r < heat.table.size(); ++r) {
            html += "\n<tr>";
            for (std::size_t c = 0; c < heat.table[r].size(); ++c) {
                html += element(r == 0 ? "th" : "td", heat.table[r][c],
                                r > 0 && c > 0 ? " class=" + scale.shade(heat.values[r - 1][c - 1]) : "");
            }
        }
        return html + "</table></div>" + scale.legend();
    }

    std::string operator()(const PairedBars &bars) const {
        double longest = 0;
        for (const auto &pair : bars.pairs)
            longest = std::max({longest, pair.first_s.value_or(0), pair.second_s.value_or(0)});
        const auto bar = [&](std::optional<double> seconds, const char *style) {
            if (!seconds) return std::string("<div class=na>n/a</div>");
            return formatted(R"(<div class=bar title="{} s"><i{} style="width:{:.1f}%"></i></div>)",
                             readable(*seconds), style, longest > 0 ? 100 * *seconds / longest : 0);
        };
        std::string html = formatted(
            "<div class=legend><span><i class=c0></i>{}</span><span><i class=c1></i>{}</span></div>"
            "<div class=versus>",
            markup_escaped(bars.first), markup_escaped(bars.second));
        for (const auto &pair : bars.pairs) {
            html += formatted("{}<div>{}{}</div>{}\n", element("span", pair.name), bar(pair.first_s, ""),
                              bar(pair.second_s, " class=other"), element("span", pair.remark));
        }
        return html + "</div>";
    }

    std::string operator()(const FlameGraph &graph) const {
        std::string legend, boxes;
        for (std::size_t i = 0; i < graph.legend.size(); ++i) {
            if (!graph.legend[i].empty())
                legend += formatted("<span><i class=c{}></i>{}</span>", i, markup_escaped(graph.legend[i]));
        }
        std::size_t rows = 0;
        for (const FlameGraph::Box &box : graph.boxes) {
            rows = std::max(rows, box.depth + 1);
            boxes += element("div", box.name,
                             formatted(R"( class=c{} title="{}" style="--row:{};left:{:.2f}%;width:{:.2f}%")",
                                       box.colour, markup_escaped(box.name + ": " + box.tip), box.depth,
                                       100 * box.left, 100 * box.width)) +
                     "\n";
        }
        return formatted(R"(<div class=flames style="--row:{}">{}</div><div class=legend>{}</div>)", rows,
                         boxes, legend);
    }
};

}  // namespace

std::string chart_markup(const Chart &chart, std::size_t id) {
    return std::visit(ChartMarkup{id}, chart);
}

}  // namespace hwtally::cli
