// A report as one page of HTML and SVG, with no script and no link to anything else.
#pragma once

#include "client/cli/render/model/charts.hpp"
#include "client/cli/render/model/report.hpp"

namespace hwtally::cli {

std::string as_page(const View &view);
// The report's text with the plots of its page, as one SVG image.
std::string as_image(const View &view);

// What the writer's files share.

// With its text escaped. attributes, if any, start with a blank.
std::string element(std::string_view tag, std::string_view text, std::string_view attributes = "");
// It takes its colours from a stylesheet. Empty if no point can be drawn.
std::string plot_svg(const Plot &plot);
// The same as a figure, with its title and legend.
std::string plot_markup(const Plot &plot);
// id must differ from that of the page's other charts.
std::string chart_markup(const Chart &chart, std::size_t id);
std::string_view stylesheet();

}  // namespace hwtally::cli
