// From text to TOML's tables.
#pragma once

#include <toml++/toml.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {

// Throws with the path and the line, and for a fault of syntax with that remedy.
inline toml::table parse_toml(const std::string &path, std::string_view text, const std::string &remedy) {
    // toml++ limits the nesting of values, but recurses for each part of a dotted key until the stack ends. A
    // key stands in one line.
    constexpr std::ptrdiff_t most_dots = 1024;
    for (std::size_t number = 1; const auto line : split(text, '\n')) {
        if (std::ranges::count(line, '.') > most_dots) {
            throw Error(Fault::invalid,
                        formatted("{}:{}: the line has more than {} dots", path, number, most_dots),
                        "write a long list over several lines");
        }
        ++number;
    }
    try {
        return toml::parse(text);
    } catch (const toml::parse_error &error) {
        throw Error(Fault::invalid,
                    formatted("{}:{}: {}", path, error.source().begin.line, error.description()), remedy);
    }
}

}  // namespace hwtally::daemon
