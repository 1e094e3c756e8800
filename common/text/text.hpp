// Small operations on ASCII and UTF-8 text; none depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hwtally {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);
bool contains(std::string_view text, std::string_view part);

// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);
// The parts between runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string joined(const std::vector<std::string> &parts, std::string_view separator);

// The whole text as a number. Base 0 takes decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);
std::optional<double> parse_real(std::string_view text);

// Replaces what is not valid UTF-8 by U+FFFD.
std::string valid_utf8(std::string_view text);
// Valid UTF-8 with control characters, but for the kept ones, written as \xNN or \u00NN. For terminals and
// logs.
std::string printable(std::string_view text, std::string_view kept = "");
// Replaces U+0080 to U+009F, which terminals obey as they do ESC, in valid UTF-8.
std::string without_c1(std::string_view text, std::string (*escape)(unsigned code));
// \uNNNN, as in JSON.
std::string unicode_escape(unsigned code);
// printable(), shortened and in quotes, for a message that repeats the user's input.
std::string in_quotes(std::string_view text);

// Up to three candidates that look like a mistyped name, the closest first.
std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string> &candidates);

// "0-3,8", as the kernel writes sets of CPUs.
std::string range_list(const std::vector<int> &numbers);
// "CPU 0", or "CPUs 0-3,8".
std::string cpus_text(const std::vector<int> &cpus);
std::optional<std::vector<int>> parse_range_list(std::string_view text);

}  // namespace hwtally
