// SPDX-License-Identifier: GPL-2.0
// The counters of each hardware thread, Intel's and AMD's, and their overflow.
#include "../perf_event.h"
#include "model.h"

#define GENERAL_COUNTERS 8
#define FIXED_COUNTERS 4
#define FIXED_SLOTS 3

struct core_counter {
    struct counter counter;
    u64 enabled_rate;
    u64 pass_ns;  // the last pass that read it
};

// Counter i has bit i of the global registers, if it is a general one, and bit 32 + i if it is fixed.
static struct core {
    struct core_counter general[GENERAL_COUNTERS], fixed[FIXED_COUNTERS];
    u64 global_control, global_status, fixed_control;
    u64 pass_ns;  // when a program began to read the counters, or 0
    bool is_interrupt_due;
} cores[CPUS];

static unsigned long core_wraps;
module_param(core_wraps, ulong, 0644);

// Without interrupts, readers see counters that have passed zero, as they do on hardware until the NMI
// arrives.
static bool overflow_interrupts = true;
module_param(overflow_interrupts, bool, 0644);

// Linux starts each counter this far below its wrap, and again after each overflow.
module_param_named(core_headroom, x86_pmu.max_period, ullong, 0644);

static u32 fixed_control_of(const struct core *core, int index) {
    return core->fixed_control >> 4 * index & 0xf;
}

static void note_overflow(struct core *core, struct counter *counter, int bit, bool interrupts) {
    if (!counter->has_overflowed) return;
    counter->has_overflowed = false;
    core_wraps++;
    if (!overflow_interrupts) return;
    core->global_status |= BIT_ULL(bit);
    core->is_interrupt_due |= interrupts;
}

// The model has no timer. It finds an overflow when the counter is next read or stopped, so the NMI is late.
static void note_overflows(struct core *core) {
    for (int i = 0; i < GENERAL_COUNTERS; i++) {
        struct counter *counter = &core->general[i].counter;

        note_overflow(core, counter, i, counter->select & ARCH_PERFMON_EVENTSEL_INT);
    }
    for (int i = 0; i < FIXED_COUNTERS; i++)
        note_overflow(core, &core->fixed[i].counter, 32 + i, fixed_control_of(core, i) & BIT(3));
}

bool model_take_overflow_interrupt(void) {
    struct core *core = &cores[model_apic_id()];

    return !in_nmi() && xchg(&core->is_interrupt_due, false);
}

static void start_and_stop(struct core *core) {
    u64 enabled = model_part->core == ZEN2 ? ~0ULL : core->global_control;

    for (int i = 0; i < GENERAL_COUNTERS; i++)
        counter_set_rate(&core->general[i].counter, enabled >> i & 1 ? core->general[i].enabled_rate : 0);
    for (int i = 0; i < FIXED_COUNTERS; i++)
        counter_set_rate(&core->fixed[i].counter, enabled >> (32 + i) & 1 ? core->fixed[i].enabled_rate : 0);
}

// On hardware, counters of user mode stand still in an interrupt, and no other CPU's turn comes between two
// rdpmc. So a program's pass over the counters sees them all as they were at its first read. It ends when one
// is read again, or the kernel writes a register.
static enum outcome access_core_count(struct access *access, struct core *core, struct core_counter *read) {
    struct counter *counter = &read->counter;

    access_count(access, counter);
    if (!access->is_users || !counter->rate) return DONE;
    if (!core->pass_ns || read->pass_ns == core->pass_ns) core->pass_ns = counter->since_ns;
    read->pass_ns = core->pass_ns;
    access->value =
        (access->value - (counter->since_ns - core->pass_ns) * counter->rate / 1000) & COUNTER_MASK;
    return DONE;
}

static enum outcome access_select(struct access *access, struct core_counter *general) {
    const u64 modes = ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS;

    if (access->is_write) {
        bool counts = (access->value & SELECT_ENABLE) && (access->value & modes);

        general->enabled_rate = counts ? model_core_rate(model_core_kind(), access->value) : 0;
    }
    return access_plain(access, &general->counter.select);
}

static enum outcome access_fixed_control(struct access *access, struct core *core) {
    static const u64 codes[FIXED_COUNTERS] = {INSTRUCTIONS, INTEL_CYCLES, REFERENCE_CYCLES, SLOTS};
    u64 changed = access->is_write ? access->value ^ core->fixed_control : 0;

    access_plain(access, &core->fixed_control);
    for (int i = 0; i < FIXED_COUNTERS; i++) {
        bool counts = fixed_control_of(core, i) & (BIT(0) | BIT(1));

        if (changed >> 4 * i & 0xf)
            core->fixed[i].enabled_rate = counts ? model_core_rate(model_core_kind(), codes[i]) : 0;
    }
    return DONE;
}

static enum outcome clear_status(struct access *access, struct core *core) {
    if (access->is_write) core->global_status &= ~access->value;
    if (!core->global_status) core->is_interrupt_due = false;
    return DONE;
}

// A byte for each share of the slots.
static u64 top_down_metrics(struct core *core) {
    enum core_kind kind = model_core_kind();
    u64 slots = model_core_rate(kind, SLOTS), metrics = 0;

    if (!slots || !counter_read(&core->fixed[FIXED_SLOTS].counter)) return 0;
    for (int i = 0; i < (kind == GOLDEN_COVE ? 8 : 4); i++) {
        u64 share = DIV_ROUND_CLOSEST_ULL(255 * model_core_rate(kind, METRIC_0 + 0x100 * i), slots);

        metrics |= min(share, 255ULL) << 8 * i;
    }
    return metrics;
}

static enum outcome intel_msr(struct access *access, struct core *core) {
    const u64 full_width_writes = BIT(13),
              has_metrics = model_part->fixed_counters > FIXED_SLOTS ? BIT(15) : 0;
    u32 msr = access->msr;

    switch (msr) {
        case MSR_ARCH_PERFMON_EVENTSEL0 ... MSR_ARCH_PERFMON_EVENTSEL0 + GENERAL_COUNTERS - 1:
            return access_select(access, &core->general[msr - MSR_ARCH_PERFMON_EVENTSEL0]);
        case MSR_IA32_PERFCTR0 ... MSR_IA32_PERFCTR0 + GENERAL_COUNTERS - 1:
            access->value = (s32)access->value;  // this alias takes 32 bits and their sign
            return access_core_count(access, core, &core->general[msr - MSR_IA32_PERFCTR0]);
        case MSR_IA32_PMC0 ... MSR_IA32_PMC0 + GENERAL_COUNTERS - 1:
            return access_core_count(access, core, &core->general[msr - MSR_IA32_PMC0]);
        case MSR_CORE_PERF_FIXED_CTR0 ... MSR_CORE_PERF_FIXED_CTR0 + FIXED_COUNTERS - 1:
            return access_core_count(access, core, &core->fixed[msr - MSR_CORE_PERF_FIXED_CTR0]);
        case MSR_PERF_METRICS:
            if (!access->is_write) access->value = top_down_metrics(core);
            return DONE;
        case MSR_IA32_PERF_CAPABILITIES:
            return access_constant(access, full_width_writes | has_metrics);
        case MSR_CORE_PERF_FIXED_CTR_CTRL:
            return access_fixed_control(access, core);
        case MSR_CORE_PERF_GLOBAL_CTRL:
            return access_plain(access, &core->global_control);
        case MSR_CORE_PERF_GLOBAL_STATUS:
            return access_constant(access, core->global_status);
        case MSR_CORE_PERF_GLOBAL_OVF_CTRL:
            return clear_status(access, core);
    }
    return NOT_MODELLED;
}

static enum outcome amd_msr(struct access *access, struct core *core) {
    u32 offset = access->msr - MSR_F15H_PERF_CTL;

    if (offset < 2 * model_part->general_counters) {
        struct core_counter *general = &core->general[offset / 2];

        return offset % 2 ? access_core_count(access, core, general) : access_select(access, general);
    }
    switch (access->msr) {
        case MSR_AMD64_PERF_CNTR_GLOBAL_CTL:
            return access_plain(access, &core->global_control);
        case MSR_AMD64_PERF_CNTR_GLOBAL_STATUS:
            return access_constant(access, core->global_status);
        case MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR:
            return clear_status(access, core);
    }
    return NOT_MODELLED;
}

enum outcome model_core_msr(struct access *access) {
    struct core *core = &cores[model_apic_id()];
    enum outcome outcome = (model_is_amd() ? amd_msr : intel_msr)(access, core);

    if (outcome == DONE) {
        if (access->is_write) {
            start_and_stop(core);
            core->pass_ns = 0;
        }
        note_overflows(core);
    }
    return outcome;
}
