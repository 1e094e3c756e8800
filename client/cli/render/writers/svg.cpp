#include <algorithm>

#include "client/cli/render/writers/html.hpp"
#include "client/cli/render/writers/text.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Without the page's variables, which few programs but browsers know.
constexpr std::string_view image_style = R"(
text { fill: currentColor } .grid { stroke: #ddd } .mark { stroke: #777; stroke-dasharray: 4 3 }
.line { fill: none; stroke: currentColor; stroke-width: 1.5 } .dashed { stroke-dasharray: 6 4 }
circle { fill: currentColor; stroke: currentColor } .faint { fill: white }
.c0 { color: #0072b2 } .c1 { color: #d55e00 } .c2 { color: #00875f } .c3 { color: #b8569a }
.c4 { color: #b07d00 } .c5 { color: #3a9bd1 } .c6 { color: #555 }
)";

class ImageReport final : public TextReport {
  public:
    void chart(const Chart &chart) override {
        constexpr std::size_t plot_width = 640, plot_height = 343, colours = 7;
        const Plot *plot = std::get_if<Plot>(&chart);
        if (plot == nullptr) return;
        set_lines(take() + "\n" + printable(plot->title));
        body_ += formatted("<svg x='16' y='{}' width='{}' height='{}'>{}</svg>\n", bottom_, plot_width,
                           plot_height, plot_svg(*plot));
        for (std::size_t y = bottom_ + line_height; const PlotSeries &series : plot->series) {
            body_ += element("text", series.name + (series.colour < colours ? "" : " - -"),
                             formatted(" class='c{}' x='{}' y='{}'", series.colour % colours, plot_width + 24,
                                       y += line_height));
        }
        bottom_ += plot_height;
    }

    std::string image() {
        set_lines(finish());
        return formatted(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
            "font-family='sans-serif' font-size='13'>\n<style>{2}</style>\n"
            "<rect width='{0}' height='{1}' fill='white'/>\n{3}</svg>\n",
            width_, bottom_, image_style, body_);
    }

  private:
    static constexpr std::size_t line_height = 17;

    void set_lines(const std::string &text) {
        for (const auto line : split(text, '\n')) {
            body_ += element("text", line,
                             formatted(" x='16' y='{}' font-family='monospace' xml:space='preserve'",
                                       bottom_ += line_height)) +
                     "\n";
            width_ = std::max(width_, 32 + 8 * line.size());
        }
    }

    std::string body_;
    std::size_t width_ = 800, bottom_ = 8;
};

}  // namespace

std::string as_image(const View &view) {
    ImageReport report;
    view(report);
    return report.image();
}

}  // namespace hwtally::cli
