// How to get from a function's registers to its caller's, by the call frame information that every object
// has.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

struct Dwfl_Module;

namespace hwtally::cli {

struct Registers {
    std::uint64_t address = 0, stack_pointer = 0, frame_pointer = 0, link = 0;
};

// A copy of a stack's top.
struct StackCopy {
    std::uint64_t start;
    std::string_view bytes;

    std::optional<std::uint64_t> word_at(std::uint64_t address) const;
};

// elfutils' own unwinder works this out anew for every frame, which would cost the program several per cent.
struct FrameRule {
    // A register plus an offset, or what is stored there.
    struct Value {
        enum class Base : std::uint8_t { unknown, frame, stack_pointer, frame_pointer, link };

        Base base = Base::unknown;
        bool is_stored = false;
        std::int32_t offset = 0;
    };

    Value frame, return_address, frame_pointer;  // the first is the caller's stack pointer
    bool is_outermost = false;

    static FrameRule at(Dwfl_Module *module, std::uint64_t address);
    // None if the rule or the copy does not reach that far.
    std::optional<Registers> caller_of(const Registers &registers, const StackCopy &stack) const;
};

}  // namespace hwtally::cli
