#include "common/text/text.hpp"

#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "common/text/format.hpp"

namespace hwtally {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

char to_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::size_t edit_distance(std::string_view left, std::string_view right) {
    std::vector<std::size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : left) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (to_lower(letter) == to_lower(right[i - 1]) ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    const auto first = text.find_first_not_of(white_space);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    std::transform(result.begin(), result.end(), result.begin(), to_lower);
    return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [](char a, char b) { return to_lower(a) == to_lower(b); });
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> parts;
    for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(parts.back().size()))) {
        parts.push_back(text.substr(0, text.find_first_of(white_space)));
    }
    return parts;
}

std::string joined(const std::vector<std::string> &parts, std::string_view separator) {
    std::string result;
    for (const auto &part : parts) {
        if (&part != &parts.front()) result += separator;
        result += part;
    }
    return result;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
    if ((base == 0 || base == 16) && (text.starts_with("0x") || text.starts_with("0X"))) {
        text.remove_prefix(2);
        base = 16;
    }
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base == 0 ? 10 : base);
    if (error != std::errc() || end != text.end()) return std::nullopt;
    return number;
}

std::optional<double> parse_real(std::string_view text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
    return number;
}

std::string valid_utf8(std::string_view text) {
    return utf8::replace_invalid(text);
}

std::string without_c1(std::string_view text, std::string (*escape)(unsigned code)) {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const bool is_c1 = text[i] == '\xc2' && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
        if (is_c1) {
            result += escape(static_cast<unsigned char>(text[++i]));
        } else {
            result += text[i];
        }
    }
    return result;
}

std::string unicode_escape(unsigned code) {
    return formatted("\\u{:04x}", code);
}

std::string printable(std::string_view text, std::string_view kept) {
    std::string result;
    for (const char letter : without_c1(valid_utf8(text), unicode_escape)) {
        const auto byte = static_cast<unsigned char>(letter);
        if ((byte < 0x20 || byte == 0x7f) && !contains(kept, {&letter, 1})) {
            result += formatted("\\x{:02x}", byte);
        } else {
            result += letter;
        }
    }
    return result;
}

std::string in_quotes(std::string_view text) {
    constexpr std::size_t longest = 160;
    return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string> &candidates) {
    const std::size_t tolerance = std::min<std::size_t>(1 + name.size() / 4, 4);
    std::vector<std::pair<std::size_t, std::string>> ranked;
    for (const auto &candidate : candidates) {
        if (candidate.size() > name.size() + tolerance || name.size() > candidate.size() + tolerance)
            continue;
        const std::size_t distance = edit_distance(name, candidate);
        if (distance <= tolerance) ranked.emplace_back(distance, candidate);
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::string> names;
    for (std::size_t i = 0; i < ranked.size() && i < 3; ++i) names.push_back(ranked[i].second);
    return names;
}

std::string range_list(const std::vector<int> &numbers) {
    std::vector<std::string> ranges;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
        ranges.push_back(first == last ? std::to_string(numbers[first])
                                       : formatted("{}-{}", numbers[first], numbers[last]));
    }
    return joined(ranges, ",");
}

std::string cpus_text(const std::vector<int> &cpus) {
    return (cpus.size() == 1 ? "CPU " : "CPUs ") + range_list(cpus);
}

std::optional<std::vector<int>> parse_range_list(std::string_view text) {
    constexpr std::uint64_t most_numbers = 1 << 20;
    std::vector<int> numbers;
    if (trimmed(text).empty()) return numbers;
    for (const auto range : split(trimmed(text), ',')) {
        const auto ends = split(range, '-');
        const auto first = parse_unsigned(ends.front());
        const auto last = parse_unsigned(ends.back());
        if (ends.size() > 2 || !first || !last || *first > *last) return std::nullopt;
        if (*last >= most_numbers || numbers.size() > most_numbers) return std::nullopt;
        for (auto number = *first; number <= *last; ++number) numbers.push_back(static_cast<int>(number));
    }
    return numbers;
}

}  // namespace hwtally
