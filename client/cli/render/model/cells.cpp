#include "client/cli/render/model/cells.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

std::string readable(double number) {
    const double size = std::abs(number);
    if (size >= 1e19 || (size > 0 && size < 1e-6)) return formatted("{:.3e}", number);
    const bool is_whole = size >= 1000 || size == std::floor(size);
    if (!is_whole) return formatted("{:.{}f}", number, 3 - static_cast<int>(std::floor(std::log10(size))));
    std::string digits = formatted("{:.0f}", size);
    for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
    return (number < 0 ? "-" : "") + digits;
}

std::string figure_text(double number) {
    if (number == std::floor(number)) return formatted("{:.0f}", number);
    const int decimals = std::clamp(3 - static_cast<int>(std::floor(std::log10(std::abs(number)))), 0, 12);
    return formatted("{:.{}f}", number, decimals);
}

std::string fixed_cell(std::optional<double> number, int decimals, double factor) {
    return number ? formatted("{:.{}f}", *number * factor, decimals) : "n/a";
}

std::string brief(double number) {
    if (std::abs(number) >= 1e18) return formatted("{:.3g}", number);
    std::string_view prefixes = " kMGTPE";
    for (; std::abs(number) >= 999.5; prefixes.remove_prefix(1)) number /= 1000;
    return formatted("{:.3g}{}", number, trimmed(prefixes.substr(0, 1)));
}

std::string exact(std::optional<double> number) {
    return number ? formatted("{}", *number) : "";
}

std::string percent_cell(std::optional<double> share) {
    return share ? formatted("{:.1f}%", 100 * *share) : "";
}

std::string with_unit(const std::string &name, const std::string &unit) {
    return unit.empty() ? name : formatted("{} [{}]", name, unit);
}

std::string count_of(std::size_t count, std::string_view thing) {
    return formatted("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string Footnotes::cell(const Value &value) {
    if (!value.number) return "n/a " + mark(value.reason);
    if (value.coverage >= 1) return (value.is_lower_bound ? "at least " : "") + readable(*value.number);
    if (!value.is_lower_bound && !std::exchange(has_estimates_, true))
        lines_.emplace(lines_.begin(), "~ An estimate: counted only for the share of the time in brackets.");
    // Neither 100 % nor 0 % would be true.
    const double percent = std::min(value.coverage * 100, 99.0);
    return formatted("{}{} ({}%)", value.is_lower_bound ? "at least " : "~", readable(*value.number),
                     percent < 1 ? "<1" : formatted("{:.0f}", percent));
}

std::string Footnotes::mark(const std::string &text, const std::string &remedy) {
    const auto place = static_cast<std::size_t>(std::ranges::find(texts_, text) - texts_.begin());
    std::string number = formatted("[{}]", place + 1);
    if (place < texts_.size()) return number;
    texts_.push_back(text);
    lines_.push_back(number + " " + text);
    if (!remedy.empty()) lines_.push_back("    " + remedy);
    return number;
}

std::vector<std::string> Footnotes::take_lines() {
    return std::exchange(lines_, {});
}

}  // namespace hwtally::cli
