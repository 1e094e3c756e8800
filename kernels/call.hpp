// The one argument of a kernel in assembly. generator/machine.py and ptt/dialects.cpp know its layout.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hwtally::kernels {

constexpr std::size_t line_bytes = 64;
constexpr std::size_t max_streams = 38;

// The image of a vector register of any width.
struct alignas(line_bytes) Vector {
    std::array<std::byte, line_bytes> bytes;
};

struct Call {
    std::uint64_t repeats;  // at least 1
    std::uint64_t passes;   // of the unrolled loop
    std::uint64_t tails;    // passes of the short loop that does the rest
    std::uint64_t bytes;    // of each stream
    std::uint64_t elements;
    Vector constant;
    std::array<Vector, 20> accumulators;  // read at the start and written at the end
    std::array<void *, max_streams> streams;
};

static_assert(offsetof(Call, elements) == 32 && offsetof(Call, constant) == 64 &&
              offsetof(Call, accumulators) == 128 && offsetof(Call, streams) == 1408);

using Entry = void (*)(Call *);

}  // namespace hwtally::kernels
