#include "kernels/ptt/dialect.hpp"

namespace hwtally::kernels {

// The frame holds the Call's address, the repeats that are left, and from offset 16 the later streams.
// Each repeat starts afresh, since a kernel may change every register but the frame pointer.
#ifdef __x86_64__
const Dialect &dialect() {
    static const Dialect x86{
        .folder = "x86-64",
        .hash_starts_comment = true,
        .general_registers = "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15",
        .vector_prefix = "xmm",
        .argument_registers = "rdi rsi rdx rcx r8 r9",
        .spare_registers = "r10 r11 r12 r13 r14 r15 rbx",
        .stack_pointer = "rsp",
        .frame_pointer = "rbp",
        .frame_slot = "[rbp + {}]",
        .reads_frame_directly = true,
        .has_relative_addresses = true,
        .enter = R"(.intel_syntax noprefix
            push rbp; push rbx; push r12; push r13; push r14; push r15
            sub rsp, 312; mov rbp, rsp
            mov [rbp], rdi; mov rax, [rdi]; mov [rbp + 8], rax
        .Lhwtally_repeat:
            mov rax, [rbp])",
        .load_elements = "mov rdi, [rax + 32]",
        .load_stream = "mov {}, [rax + {}]",
        .scratch = "rdi",
        .store_scratch = "mov {}, rdi",
        .begin_loop = "xor eax, eax; .balign 64",
        .end_loop = "add rax, {}; cmp rax, rdi; jl .Lhwtally_loop",
        .leave = R"(mov rsp, rbp
            sub qword ptr [rbp + 8], 1; jnz .Lhwtally_repeat
            emms; add rsp, 312
            pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret)",
    };
    return x86;
}
#else
const Dialect &dialect() {
    static const Dialect arm{
        .folder = "armv8",
        .hash_starts_comment = false,
        .general_registers = "x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22",
        .vector_prefix = "d",
        .argument_registers = "x0 x1 x2 x3 x4 x5",
        .spare_registers = "x7 x8 x9 x10 x11 x12 x13 x14 x15 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28",
        .stack_pointer = "sp",
        .frame_pointer = "x29",
        .frame_slot = "[x29, #{}]",
        .reads_frame_directly = false,
        .has_relative_addresses = false,
        .enter = R"(.arch armv8.2-a+sve
            stp x29, x30, [sp, #-160]!
            stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]
            stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]
            stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]
            sub sp, sp, #304; mov x29, sp
            ldr x1, [x0]; stp x0, x1, [x29]
        .Lhwtally_repeat:
            ldr x6, [x29])",
        .load_elements = "ldr x0, [x6, #32]",
        .load_stream = "ldr {}, [x6, #{}]",
        .scratch = "x0",
        .store_scratch = "str x0, {}",
        .begin_loop = "mov x6, #0; .balign 32",
        .end_loop = "add x6, x6, #{}; cmp x6, x0; b.lt .Lhwtally_loop",
        .leave = R"(mov sp, x29
            ldr x0, [x29, #8]; subs x0, x0, #1; str x0, [x29, #8]; b.ne .Lhwtally_repeat
            add sp, sp, #304
            ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]
            ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]
            ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]
            ldp x29, x30, [sp], #160; ret)",
    };
    return arm;
}
#endif

}  // namespace hwtally::kernels
