#include "client/cli/measure/symbols/frame_rule.hpp"

#include <dwarf.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "client/cli/measure/symbols/libdw.hpp"

namespace hwtally::cli {
namespace {

using Base = FrameRule::Value::Base;

#ifdef __aarch64__
constexpr int dwarf_frame_pointer = 29, dwarf_stack_pointer = 31;
constexpr Base return_address_at_entry = Base::link;
constexpr std::uint64_t address_bits = (1ULL << 48) - 1;  // the others may hold a signature
#else
constexpr int dwarf_frame_pointer = 6, dwarf_stack_pointer = 7;
constexpr Base return_address_at_entry = Base::unknown;
constexpr std::uint64_t address_bits = UINT64_MAX;
#endif

FrameRule::Value in_register(Dwarf_Word number, Dwarf_Word offset) {
    return {number == dwarf_stack_pointer   ? Base::stack_pointer
            : number == dwarf_frame_pointer ? Base::frame_pointer
                                            : Base::unknown,
            false, static_cast<std::int32_t>(offset)};
}

// Takes the expressions that compilers make, those for realigned stacks too.
FrameRule::Value value_of(std::span<const Dwarf_Op> steps) {
    FrameRule::Value value;
    for (const Dwarf_Op &step : steps) {
        if (value.is_stored) return {};
        if (step.atom == DW_OP_call_frame_cfa) {
            value = {Base::frame};
        } else if (step.atom == DW_OP_bregx) {
            value = in_register(step.number, step.number2);
        } else if (step.atom >= DW_OP_breg0 && step.atom <= DW_OP_breg31) {
            value = in_register(step.atom - DW_OP_breg0, step.number);
        } else if (step.atom == DW_OP_plus_uconst) {
            value.offset = static_cast<std::int32_t>(value.offset + step.number);
        } else if (step.atom == DW_OP_deref) {
            value.is_stored = true;
        } else {
            return {};
        }
    }
    return value;
}

// None if the caller has no such value.
std::optional<FrameRule::Value> saved_register(Dwarf_Frame *frame, int number, Base if_unchanged) {
    Dwarf_Op room[3], *steps = nullptr;
    std::size_t count = 0;
    if (DW(dwarf_frame_register)(frame, number, room, &steps, &count) != 0) return FrameRule::Value();
    if (count == 0) return steps == nullptr ? std::optional(FrameRule::Value{if_unchanged}) : std::nullopt;
    FrameRule::Value place = value_of({steps, count});
    if (std::exchange(place.is_stored, true)) place.base = Base::unknown;
    return place;
}

}  // namespace

std::optional<std::uint64_t> StackCopy::word_at(std::uint64_t address) const {
    std::uint64_t word = 0;
    if (bytes.size() < sizeof word || address - start > bytes.size() - sizeof word) return std::nullopt;
    std::memcpy(&word, bytes.data() + (address - start), sizeof word);
    return word;
}

FrameRule FrameRule::at(Dwfl_Module *module, std::uint64_t address) {
    Dwarf_Frame *found = nullptr;
    Dwarf_Addr bias = 0;
    Dwarf_CFI *information = DW(dwfl_module_eh_cfi)(module, &bias);
    // Go has it among the debug information alone.
    if (information == nullptr) information = DW(dwfl_module_dwarf_cfi)(module, &bias);
    if (information == nullptr || DW(dwarf_cfi_addrframe)(information, address - bias, &found) != 0)
        return {};
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);
    Dwarf_Op *steps = nullptr;
    std::size_t count = 0;
    if (DW(dwarf_frame_cfa)(found, &steps, &count) != 0) return {};
    const int return_column = DW(dwarf_frame_info)(found, nullptr, nullptr, nullptr);
    const auto return_address = saved_register(found, return_column, return_address_at_entry);
    return {
        value_of({steps, count}), return_address.value_or(Value()),
        saved_register(found, dwarf_frame_pointer, Base::frame_pointer).value_or(Value{Base::frame_pointer}),
        !return_address};
}

std::optional<Registers> FrameRule::caller_of(const Registers &registers, const StackCopy &stack) const {
    const auto evaluate = [&](const Value &value, std::uint64_t of_frame) -> std::optional<std::uint64_t> {
        const std::uint64_t bases[] = {0, of_frame, registers.stack_pointer, registers.frame_pointer,
                                       registers.link};
        const std::uint64_t base = bases[static_cast<std::size_t>(value.base)];
        if (base == 0) return std::nullopt;
        return value.is_stored ? stack.word_at(base + value.offset) : base + value.offset;
    };
    const auto stack_pointer = evaluate(frame, 0);
    const auto address = evaluate(return_address, stack_pointer.value_or(0));
    if (!stack_pointer || !address || *stack_pointer < registers.stack_pointer) return std::nullopt;
    // In an epilogue the frame pointer is restored already, and its place is below the stack.
    return Registers{*address & address_bits, *stack_pointer,
                     evaluate(frame_pointer, *stack_pointer).value_or(registers.frame_pointer)};
}

}  // namespace hwtally::cli
