// Which libraries are MPI, OpenMP's runtime and BLAS.
#pragma once

#include "client/cli/result/profile.hpp"

namespace hwtally::cli {

// By the file's name; by the symbol where the library is linked statically. None for the C library and its
// like, whose time belongs to whoever called them.
std::optional<Category> category_of(std::string_view object, std::string_view symbol);

}  // namespace hwtally::cli
