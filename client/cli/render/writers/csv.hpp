#pragma once

#include "client/cli/render/model/table.hpp"

namespace hwtally::cli {

// One line of RFC 4180. Text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string csv_line(const Cells &cells);
std::string csv_cell(const std::string &cell, std::string_view separator = ",");

}  // namespace hwtally::cli
