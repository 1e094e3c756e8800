/* What the daemon has the kernel write into a profile's rings, as perf_event_open(2) describes it. */
#pragma once

#include <asm/perf_regs.h>
#include <linux/perf_event.h>

/* Every record ends with the first three, and a sample begins with them. Its address is among the registers
 * of user mode, since PERF_SAMPLE_IP can be the kernel's after a late interrupt. An event whose period the
 * kernel adapts adds PERF_SAMPLE_PERIOD, and the stacks' clock PERF_SAMPLE_STACK_USER. */
#define SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER)

/* In their order: the frame pointer, on Arm the link register, the stack pointer, and the address. */
#ifdef __aarch64__
#define SAMPLE_REGISTERS (15ULL << PERF_REG_ARM64_X29)
#else
#define SAMPLE_REGISTERS (7ULL << PERF_REG_X86_BP)
#endif

enum { SAMPLE_STACK_BYTES = 16384 };
