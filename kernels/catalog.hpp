// The built-in kernels.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernel.hpp"

namespace hwtally::kernels {

// All of this architecture, also those that this CPU can't run.
const std::vector<Kernel> &built_in_kernels();
// Null if there is none.
const Kernel *find_built_in(std::string_view name);
// The same operation, precision and kind of store, with the widest instructions that this CPU runs.
const Kernel &widest_variant(const Kernel &kernel);
// The widest variant of a kernel that is known to exist, such as "triad" or "copy_mem".
const Kernel &widest_variant(std::string_view name);

}  // namespace hwtally::kernels
