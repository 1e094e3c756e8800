#pragma once

#include <cstdint>

namespace hwtally {

// A difference that stops at 0.
constexpr std::uint64_t excess(std::uint64_t amount, std::uint64_t over) {
    return amount > over ? amount - over : 0;
}

}  // namespace hwtally
