// A counted group as one line of text, which liblikwid keeps and hands back to have its formulas evaluated.
#pragma once

#include <string>

#include "groups/evaluation.hpp"

namespace hwtally::cli {

std::string definition_of(const CountedGroup &counted);
// Its events' scales are 1.
CountedGroup group_defined_by(const std::string &definition);

}  // namespace hwtally::cli
