#pragma once

#include <string>
#include <string_view>

#include "groups/group.hpp"
#include "groups/quantities.hpp"

namespace hwtally {

inline constexpr std::size_t largest_group_file = 256 << 10;

// The group is named after its path. Errors give that path and the line. Without a lookup, the metrics that
// use quantities are left out.
Group parse_group_file(const std::string &path, std::string_view text, const QuantityLookup &lookup = {});
std::string read_group_file(const std::string &path);
// "L2" for "zen3/L2.txt".
std::string group_name_of(std::string_view path);

}  // namespace hwtally
