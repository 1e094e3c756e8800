/* Work whose number of instructions is known in advance. */
#pragma once

#include <stdint.h>

/* Runs exactly that many instructions: a multiple of 200, and not 0. An emulator spends no time on a nop. */
static inline __attribute__((always_inline)) void run_instructions(uint64_t instructions) {
    uint64_t left = instructions;
    __asm__ volatile("1: .rept 198\n nop\n .endr\n subs %0, %0, #200\n b.ne 1b"
                     : "+r"(left)
                     :
                     : "cc", "memory");
}
