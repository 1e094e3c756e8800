// What a chart shows. writers/ draws it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/render/model/table.hpp"
#include "groups/counts.hpp"

namespace hwtally::cli {

struct PlotAxis {
    enum class Scale { linear, counts, logarithmic, bytes };  // counts is linear, with whole numbers

    std::string label;
    Scale scale = Scale::linear;
    // The axis reaches these too. A linear one always has 0.
    std::vector<double> reaches = {};
};

struct PlotPoint {
    double x;
    std::optional<double> y;  // none breaks the line
    std::string tip = {};     // a point with a tip gets a dot
    std::string label = {};   // written beside it, where there is room
    bool is_faint = false;
};

struct PlotSeries {
    std::string name;  // for the legend, if any
    std::vector<PlotPoint> points;
    std::size_t colour = 0;
    bool has_line = true;
};

// A row below a plot, with bars along its x axis.
struct PlotLane {
    std::string name;
    std::vector<std::pair<double, double>> spans;
    bool is_faint = false;
};

// Plots that follow each other stand side by side, unless they are large.
struct Plot {
    enum class Size { small, medium, large };

    std::string title;
    PlotAxis x, y;
    Size size = Size::medium;
    std::vector<PlotSeries> series = {};
    std::vector<std::pair<double, std::string>> marks = {};  // upright lines
    std::vector<std::pair<double, double>> gaps = {};        // spans of x where nothing was measured
    std::string if_empty = {};                               // said in its place if no point can be drawn
    bool is_in_text = false;                                 // too; both axes must be logarithmic then
    std::vector<PlotLane> lanes = {};
};

struct HeatCell {
    std::string label;  // such as "7"
    std::string name;   // such as "CPU 7"
    Value value;
    std::vector<std::string> boxes = {};  // the captions of those that it lies in, from the outermost
    std::string stack = {};               // neighbours with the same one stand in a column
};

// The cells are in the order of their boxes. Few cells show their values; many only as tips.
struct HeatMap {
    std::string title;
    std::vector<HeatCell> cells;
    std::string remark = {};
};

// The reader sees one at a time.
using HeatMaps = std::vector<HeatMap>;

// A heat map's boxes without figures: a cell is plain if it has a value, and else hatched.
struct Layout {
    std::vector<HeatCell> cells;
};

// A table whose figures are shaded. values has them, without the first row and the first column.
struct HeatTable {
    Table table;
    std::vector<std::vector<Value>> values = {};
};

// Two times for each name.
struct PairedBars {
    struct Pair {
        std::string name;
        std::optional<double> first_s, second_s;
        std::string remark;
    };

    std::string first, second;  // for the legend
    std::vector<Pair> pairs = {};
};

struct FlameGraph {
    struct Box {
        std::string name, tip;
        std::size_t depth = 0;
        double left = 0, width = 0;  // shares of the whole
        std::size_t colour = 0;
    };

    std::vector<Box> boxes;
    std::vector<std::string> legend;  // by colour; empty for one that is not used
};

using Chart = std::variant<Plot, HeatMaps, Layout, HeatTable, PairedBars, FlameGraph>;

}  // namespace hwtally::cli
