// From a symbol to the name that its function has in the source.
#pragma once

#include <string>
#include <string_view>

namespace hwtally::cli {

// Without what a compiler adds for a copy or a part of a function, such as ".cold" or an OpenMP body's
// number.
std::string_view parent_symbol(std::string_view symbol);
// C++, Rust and Fortran are demangled, without parameters. In Fortran, a trailing underscore goes too.
std::string function_name(std::string_view symbol, bool is_fortran);

}  // namespace hwtally::cli
