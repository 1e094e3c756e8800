// Sizes, counts and times on the command line. Each throws for a text that is none, or is out of range.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace hwtally::cli {

// A positive time such as "100ms" or "1.5s"; a bare number is seconds. option names it in the error.
std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option);

// In ns since 1970: a time ago such as "7d", "today", "yesterday", or a date with or without a time of day,
// which is local unless it ends in Z or an offset.
std::uint64_t parse_moment(std::string_view text, std::string_view option);

// Like "100kB", "1.5MB" or "1GiB".
std::uint64_t parse_size(std::string_view text);
// what names it in the error.
std::uint64_t parse_count(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most);
// A positive number with one of the units, in any case; 0 for any other text. Each unit has its factor.
double parse_amount(std::string_view text, std::initializer_list<std::pair<std::string_view, double>> units);
// From 1 on, as the value of an option.
std::uint64_t parse_positive(std::string_view text, std::string_view option, std::uint64_t most);

}  // namespace hwtally::cli
