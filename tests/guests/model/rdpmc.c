// SPDX-License-Identifier: GPL-2.0
// The instruction rdpmc, for the kernel and for users. Like the hardware, it gives 48 bits and no sign.
#include <asm/msr.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "model.h"

#define INTEL_METRICS BIT(29)
#define INTEL_FIXED BIT(30)
#define RDPMC_OPCODE 0x330f

static unsigned long user_rdpmcs;
module_param(user_rdpmcs, ulong, 0644);

// The MSR with the count, or 0 if there is no such counter.
static u32 intel_msr_of(u32 index) {
    enum core_kind kind = model_core_kind();
    bool has_slots = kind == SUNNY_COVE || kind == GOLDEN_COVE;

    if (index == INTEL_METRICS) return has_slots ? MSR_PERF_METRICS : 0;
    if (index - INTEL_FIXED < 3 + has_slots) return MSR_CORE_PERF_FIXED_CTR0 + index - INTEL_FIXED;
    return index < (has_slots ? 8 : model_part->general_counters) ? MSR_IA32_PMC0 + index : 0;
}

static u32 amd_msr_of(u32 index) {
    if (index < 6) return MSR_F15H_PERF_CTR + 2 * index;
    if (index < 10) return MSR_F15H_NB_PERF_CTR + 2 * (index - 6);
    if (index < 16) return MSR_F16H_L2I_PERF_CTR + 2 * (index - 10);  // Zen has the L3's here
    return index < 28 ? MSR_F15H_NB_PERF_CTR + 2 * (index - 12) : 0;
}

static bool read_counter(u32 index, bool is_users, u64 *count) {
    struct access access = {.msr = (model_is_amd() ? amd_msr_of : intel_msr_of)(index), .is_users = is_users};

    if (!access.msr || model_access(&access) != DONE) return false;
    *count = access.value;
    return true;
}

unsigned long long model_rdpmc(u32 index) {
    u64 count = 0;

    WARN_ONCE(!model_part || !read_counter(index, false, &count), "model: no counter for rdpmc %#x\n", index);
    return count;
}

// QEMU checks CR4.PCE itself, and then finds the instruction invalid. That exception comes here first.
bool model_user_rdpmc(struct pt_regs *regs);
bool model_user_rdpmc(struct pt_regs *regs) {
    u16 opcode;
    u64 count;

    if (!model_part || !user_mode(regs)) return false;
    if (copy_from_user_nofault(&opcode, (void __user *)regs->ip, sizeof(opcode)) || opcode != RDPMC_OPCODE)
        return false;
    if (read_counter(regs->cx, true, &count)) {
        user_rdpmcs++;
        regs->ax = lower_32_bits(count);
        regs->dx = upper_32_bits(count);
        regs->ip += sizeof(opcode);
    } else {
        force_sig(SIGSEGV);
    }
    return true;
}
