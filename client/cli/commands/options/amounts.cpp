#include "client/cli/commands/options/amounts.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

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

std::uint64_t parse_moment(std::string_view text, std::string_view option) {
    std::string word = lowercase(trimmed(text));
    const double now_s =
        std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    const auto in_ns = [](double seconds) {
        return static_cast<std::uint64_t>(std::clamp(seconds * 1e9, 1.0, 9e18));
    };
    if (word == "now") return in_ns(now_s);
    const double ago_s = parse_amount(word, {{"s", 1},
                                             {"m", 60},
                                             {"min", 60},
                                             {"h", 3600},
                                             {"d", 86'400},
                                             {"days", 86'400},
                                             {"w", 604'800},
                                             {"weeks", 604'800}});
    // A capital M may be meant as months.
    if (ago_s > 0 && !trimmed(text).ends_with('M')) return in_ns(now_s - ago_s);
    if (word == "today" || word == "yesterday") {
        const auto now = static_cast<std::time_t>(now_s);
        std::tm day{};
        localtime_r(&now, &day);
        day = {.tm_mday = day.tm_mday - (word == "today" ? 0 : 1),
               .tm_mon = day.tm_mon,
               .tm_year = day.tm_year,
               .tm_isdst = -1};
        return in_ns(static_cast<double>(std::mktime(&day)));
    }
    std::ranges::replace(word, 't', ' ');
    std::ranges::replace(word, 'z', 'Z');
    for (const std::string form : {"%F", "%F %R", "%F %T", "%F %R%z", "%F %T%z"}) {
        std::tm time{.tm_isdst = -1};
        const char *end = strptime(word.c_str(), form.c_str(), &time);
        if (end == nullptr || *end != '\0' || time.tm_year < 70) continue;
        const int day = time.tm_mday;
        const long offset_s = time.tm_gmtoff;
        const std::time_t seconds = form.ends_with('z') ? timegm(&time) - offset_s : std::mktime(&time);
        if (time.tm_mday == day) return in_ns(static_cast<double>(seconds));  // there is no 30 February
    }
    throw Error(
        Fault::usage, formatted("{} can't be {}", option, in_quotes(text)),
        "give a time ago such as 30d, 12h or 90min, today, yesterday, 2027-01-31 or 2027-01-31T08:00");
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
