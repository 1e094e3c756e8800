#include "client/cli/commands/options/amounts.hpp"

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

double parse_amount(std::string_view text, std::initializer_list<std::pair<std::string_view, double>> units) {
    const std::string typed = lowercase(trimmed(text));
    for (const auto &[unit, factor] : units) {
        if (!typed.ends_with(unit)) continue;
        if (const auto number = parse_real(trimmed(typed.substr(0, typed.size() - unit.size()))))
            return std::max(*number * factor, 0.0);
    }
    return 0;
}

std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option) {
    constexpr double longest_ns = 1e18;
    const double ns = parse_amount(text, {{"ns", 1},
                                          {"us", 1e3},
                                          {"ms", 1e6},
                                          {"s", 1e9},
                                          {"min", 60e9},
                                          {"m", 60e9},
                                          {"h", 3600e9},
                                          {"", 1e9}});
    if (ns > longest_ns)
        throw Error(Fault::usage, formatted("{} takes at most {:.0f} s", option, longest_ns / 1e9),
                    "give a shorter time");
    if (ns >= 1) return std::chrono::nanoseconds(std::llround(ns));
    throw Error(Fault::usage, formatted("{} takes a time, not {}", option, in_quotes(text)),
                "give a positive number with us, ms, s, min or h, such as 100ms");
}

std::uint64_t parse_size(std::string_view text) {
    const double bytes = std::round(parse_amount(text, {{"b", 1},
                                                        {"kb", 1e3},
                                                        {"mb", 1e6},
                                                        {"gb", 1e9},
                                                        {"tb", 1e12},
                                                        {"kib", 0x1p10},
                                                        {"mib", 0x1p20},
                                                        {"gib", 0x1p30},
                                                        {"tib", 0x1p40}}));
    if (bytes >= 1 && bytes <= 1e18) return static_cast<std::uint64_t>(bytes);
    throw Error(Fault::usage, in_quotes(text) + " is not a size",
                "give a positive number with B, kB, MB, GB, TB, KiB, MiB, GiB or TiB");
}

std::uint64_t parse_count(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most) {
    const auto count = parse_unsigned(text);
    if (count && *count >= least && *count <= most) return *count;
    throw Error(Fault::usage, formatted("{} can't be {}", what, in_quotes(text)),
                formatted("give a whole number from {} to {}", least, most));
}

std::uint64_t parse_positive(std::string_view text, std::string_view option, std::uint64_t most) {
    return parse_count(trimmed(text), option, 1, most);
}

}  // namespace hwtally::cli
