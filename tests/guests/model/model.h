// SPDX-License-Identifier: GPL-2.0
// The registers beneath Linux's x86 perf drivers, for a QEMU guest. docs/testing.md tells how it is used.
//
// An enabled counter advances with time, in any mode and also on an idle CPU. Rates are counts in a
// microsecond. APIC ids are socket * 4 + core * 2 + thread. A hybrid part has one socket, with E-cores from
// id 4 on.
#pragma once

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>

// The knobs for tests are in /sys/module/model/parameters.
#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "model."

#define SOCKETS 2
#define CPUS 8
#define CYCLE_RATE 3000
#define TSC_RATE 1000

// ---- parts.c

enum core_kind { HASWELL, SKYLAKE, SUNNY_COVE, GOLDEN_COVE, GRACEMONT, CRESTMONT, ZEN2, ZEN4, ZEN5 };
enum uncore_kind { NO_UNCORE, BROADWELL_EP, SKYLAKE_SP, ICE_LAKE_SP, SAPPHIRE, GRANITE, CLIENT };

struct part {
    u8 family, model;
    enum core_kind core;
    enum uncore_kind uncore;
    u8 channels;          // of each socket
    u8 dram_energy_unit;  // 2^-n J, or 0 without such a meter
    u8 general_counters, fixed_counters;
    bool is_hybrid;  // the counters above are then those of the E-cores
};

// NULL if QEMU's CPU is none that the model knows. The hooks then do nothing.
extern const struct part *model_part;

u32 model_apic_id(void);
u32 model_socket(void);
enum core_kind model_core_kind(void);

static inline bool model_is_amd(void) {
    return model_part->core >= ZEN2;
}

// ---- counter.c

#define COUNTER_MASK GENMASK_ULL(47, 0)
#define SELECT_ENABLE BIT(22)

struct counter {
    u64 select, rate;
    u64 count, thousandths, since_ns;
    bool saturates;
    bool has_overflowed;  // until its owner clears this
};

// One lock covers all of the model.
unsigned long model_lock(void);
void model_unlock(unsigned long interrupts);

u64 model_now_ns(void);
u64 counter_read(struct counter *counter);
void counter_write(struct counter *counter, u64 count);
void counter_set_rate(struct counter *counter, u64 rate);

// ---- core_rates.c, uncore_rates.c

enum unit_kind { IMC, UPI, FABRIC, L3, UMC };

// The codes by which Linux knows what the fixed counters and the top-down register count.
enum { INSTRUCTIONS = 0xc0, INTEL_CYCLES = 0x3c, REFERENCE_CYCLES = 0x300, SLOTS = 0x400, METRIC_0 = 0x8000 };

u64 model_core_rate(enum core_kind kind, u64 select);
u64 model_uncore_rate(enum unit_kind kind, int socket, u64 select);
u64 model_free_running_rate(bool of_writes);

// ---- MSRs: core.c, amd_uncore.c, energy.c and msr.c

struct access {
    u32 msr;
    bool is_write;
    u64 value;
    bool is_users;  // an rdpmc in user mode
};

// The values are those that hooks.patch expects.
enum outcome { REFUSED = -1, NOT_MODELLED = 0, DONE = 1 };

enum outcome access_plain(struct access *access, u64 *stored);
enum outcome access_constant(struct access *access, u64 value);
enum outcome access_count(struct access *access, struct counter *counter);

enum outcome model_access(struct access *access);
enum outcome model_core_msr(struct access *access);
enum outcome model_amd_uncore_msr(struct access *access);
enum outcome model_energy_msr(struct access *access);
bool model_take_overflow_interrupt(void);

// ---- Intel's uncore: boxes.c, mmio.c and pci.c

struct box_layout {
    u32 control, selects, select_stride, counters;
};

u64 model_box_read(enum unit_kind kind, int socket, int index, const struct box_layout *layout, u32 at);
void model_box_write(enum unit_kind kind, int socket, int index, const struct box_layout *layout, u32 at,
                     u32 value);

// Each socket has 8 MiB of addresses: 256 KiB for each memory controller, then MCHBAR and the discovery
// table.
#define MMIO_WINDOW_BITS 23
#define MMIO_WINDOW(socket) (0xc0000000U + ((socket) << MMIO_WINDOW_BITS))
#define MMIO_CONTROLLER_SIZE 0x40000
#define MMIO_MCHBAR 0x600000
#define MMIO_DISCOVERY_TABLE 0x700000

#define PCI_UNCORE_BUS(socket) (0x7e + 0x80 * (socket))
#define UPI_LINKS 2
#define UPI_DEVFN(link) ((1 + (link)) << 3 | 1)  // from Sapphire Rapids on
extern const struct box_layout model_upi_layout;

// ---- Knobs that several files use

extern unsigned long model_uncore_wraps;
