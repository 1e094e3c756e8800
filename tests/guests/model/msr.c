// SPDX-License-Identifier: GPL-2.0
// The hooks of rdmsr and wrmsr, and the MSRs that are no counters. Those that the model lacks go on to QEMU,
// which reads 0 and drops writes.
#include <asm/apic.h>
#include <asm/irq_vectors.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#include "model.h"

#define PREFETCH_CONTROL 0x1a4
#define UNCORE_RATIO_LIMIT 0x620
#define UNCORE_RATIO 0x621
#define CHA_COUNT 0x2ffe

enum outcome access_plain(struct access *access, u64 *stored) {
    if (access->is_write) *stored = access->value;
    access->value = *stored;
    return DONE;
}

enum outcome access_constant(struct access *access, u64 value) {
    access->value = value;
    return access->is_write ? REFUSED : DONE;
}

enum outcome access_count(struct access *access, struct counter *counter) {
    if (access->is_write) {
        counter_write(counter, access->value);
    } else {
        access->value = counter_read(counter);
    }
    return DONE;
}

static enum outcome intel_setting(struct access *access) {
    static u64 prefetchers[CPUS / 2], uncore_ratios[SOCKETS] = {12 << 8 | 24, 12 << 8 | 24};
    int socket = model_socket();

    switch (access->msr) {
        case PREFETCH_CONTROL:
            return access_plain(access, &prefetchers[model_apic_id() / 2]);
        case UNCORE_RATIO_LIMIT:
            return access_plain(access, &uncore_ratios[socket]);
        case UNCORE_RATIO:
            return access_constant(access, uncore_ratios[socket] & 0x7f);
        case MSR_PLATFORM_INFO:  // the nominal and the lowest ratio, to 100 MHz
            return access_constant(access, TSC_RATE / 100 << 8 | 8ULL << 40);
        case MSR_IA32_TEMPERATURE_TARGET:
            return access_constant(access, 100 << 16 | 10 << 8);
        case MSR_IA32_THERM_STATUS:
        case MSR_IA32_PACKAGE_THERM_STATUS:  // valid, and the degrees below the target
            access->value = BIT(31) | (40 - socket) << 16;
            return DONE;
        case CHA_COUNT:
            return access_constant(access, 2);
    }
    return NOT_MODELLED;
}

// Those of the system call, the segments and the timer are too frequent to look up.
static bool is_qemus(u32 msr) {
    return (msr >= MSR_EFER && msr <= MSR_TSC_AUX) || msr == MSR_IA32_TSC_DEADLINE;
}

// Of modelled registers, by Linux's number of the CPU.
static unsigned long msr_accesses[CPUS];
module_param_array(msr_accesses, ulong, NULL, 0444);

enum outcome model_access(struct access *access) {
    unsigned long interrupts;
    enum outcome outcome;

    if (!model_part || !tsc_khz || is_qemus(access->msr)) return NOT_MODELLED;
    if (access->msr == MSR_IA32_MPERF) return access_constant(access, model_now_ns() * (TSC_RATE / 1000));
    if (access->msr == MSR_IA32_APERF) return access_constant(access, model_now_ns() * (CYCLE_RATE / 1000));

    interrupts = model_lock();
    outcome = model_core_msr(access);
    if (outcome == NOT_MODELLED) outcome = model_energy_msr(access);
    if (outcome == NOT_MODELLED) outcome = (model_is_amd() ? model_amd_uncore_msr : intel_setting)(access);
    if (outcome != NOT_MODELLED) ++msr_accesses[raw_smp_processor_id()];
    model_unlock(interrupts);

    // Only now, as the NMI's handler takes the lock.
    raw_local_irq_save(interrupts);
    if (model_take_overflow_interrupt()) apic->send_IPI(raw_smp_processor_id(), NMI_VECTOR);
    raw_local_irq_restore(interrupts);
    return outcome;
}

int model_rdmsr(u32 msr, unsigned long long *value) {
    struct access access = {.msr = msr};
    enum outcome outcome = model_access(&access);

    *value = access.value;
    return outcome;
}

int model_wrmsr(u32 msr, unsigned long long value) {
    struct access access = {.msr = msr, .is_write = true, .value = value};

    return model_access(&access);
}
