#include "client/cli/render/writers/csv.hpp"

#include <algorithm>

#include "common/text/text.hpp"

namespace hwtally::cli {

std::string csv_cell(const std::string &cell, std::string_view separator) {
    std::string text = printable(cell, "\t\n");
    if (!text.empty() && contains("=+-@\t", text.substr(0, 1)) && !parse_real(text)) text.insert(0, "'");
    if (text.find_first_of("\"\n") == std::string::npos && !contains(text, separator) &&
        trimmed(text) == text)
        return text;
    std::string escaped = "\"";
    for (const char letter : text) escaped.append(letter == '"' ? 2 : 1, letter);
    return escaped + '"';
}

std::string csv_line(const Cells &cells) {
    Cells escaped(cells.size());
    std::transform(cells.begin(), cells.end(), escaped.begin(),
                   [](const auto &cell) { return csv_cell(cell); });
    return joined(escaped, ",") + '\n';
}

}  // namespace hwtally::cli
