// Figures as people read them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "groups/counts.hpp"

namespace hwtally::cli {

// Whole numbers with commas, the others with at least four significant digits.
std::string readable(double number);
// The same without commas.
std::string figure_text(double number);
// "n/a" for none.
std::string fixed_cell(std::optional<double> number, int decimals, double factor = 1);
// Three digits, with k, M, G, T or P.
std::string brief(double number);
// All digits, for programs; empty for none.
std::string exact(std::optional<double> number);
// A share as "12.5%"; empty for none.
std::string percent_cell(std::optional<double> share);
// "NAME [UNIT]"
std::string with_unit(const std::string &name, const std::string &unit);
// "1 rank", "2 ranks"
std::string count_of(std::size_t count, std::string_view thing);

class Footnotes {
  public:
    // "1,234", "~4,000 (25%)" for an estimate with its coverage, or "n/a [1]".
    std::string cell(const Value &value);
    // "[1]". The same text always gets the same mark.
    std::string mark(const std::string &text, const std::string &remedy = "");
    // Explains each mark that has been used and not explained yet.
    std::vector<std::string> take_lines();

  private:
    std::vector<std::string> texts_, lines_;
    bool has_estimates_ = false;
};

}  // namespace hwtally::cli
