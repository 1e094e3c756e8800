// SPDX-License-Identifier: GPL-2.0
// QEMU's CPUs take turns, and a timer can end one anywhere: between a look at the clock and one at a counter,
// for example. The error is then as long as the turns of the others, so these end early, at a system call.
#include <asm/msr.h>
#include <asm/processor.h>
#include <linux/percpu.h>

#include "model.h"

#define TURN_NS 100000

static DEFINE_PER_CPU(u64, turn_began_ns);

void model_end_long_turn(void) {
    if (model_now_ns() - this_cpu_read(turn_began_ns) < TURN_NS) return;
    cpu_relax();
    this_cpu_write(turn_began_ns, model_now_ns());
}
