// What an older or a smaller kernel lacks, and what hwtally does without it.
#pragma once

#include <vector>

#include "common/error.hpp"

namespace hwtally::cli {

struct KernelGap {
    const char *feature;
    Error obstacle;
};

// By trying, since a distribution's backports make the version say little.
std::vector<KernelGap> kernel_gaps();

}  // namespace hwtally::cli
