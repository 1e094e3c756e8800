#pragma GCC diagnostic ignored "-Warray-bounds"  // a false alarm of GCC 14 inside fmt 9
#define FMT_HEADER_ONLY
#include "common/text/format.hpp"

#include <fmt/format.h>

namespace hwtally {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
    return fmt::vformat(pattern, arguments);
}

}  // namespace hwtally
