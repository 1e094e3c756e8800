/* Reading a counter in user space, by the protocol of its mapped page in <linux/perf_event.h>. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/marker_clock.h"

/* What the page said. It holds for as long as the page's sequence number is the same. */
struct counter {
    const volatile struct perf_event_mmap_page *page; /* NULL if it is not mapped */
    uint64_t offset;
    uint32_t sequence;
    uint32_t selector;    /* of the hardware register */
    uint32_t unused_bits; /* above the register's width */
    uint32_t slot;
};

struct counter_times {
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* The kernel changes a page only on the CPU of its thread, so only the compiler must keep the order. */
static inline void keep_order(void) {
    __asm__ volatile("" ::: "memory");
}

#if defined(__x86_64__)
enum { HAS_USER_READS = 1 };

static inline uint64_t read_register(uint32_t selector) {
    return __builtin_ia32_rdpmc((int)selector);
}
#elif defined(__aarch64__)
enum { HAS_USER_READS = 1 };

/* A register is named in the instruction, so this jumps into a table of them: 31 event counters, then cycles.
 */
static inline uint64_t read_register(uint32_t selector) {
    uint64_t value;
    __asm__ volatile(
        "adr %0, 1f\n\tadd %0, %0, %w1, uxtw #3\n\tbr %0\n1:\n\t"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n\t"
        "mrs %0, pmevcntr\\n\\()_el0\n\tb 2f\n\t"
        ".endr\n\t"
        "mrs %0, pmccntr_el0\n2:"
        : "=&r"(value)
        : "r"(selector));
    return value;
}
#else
enum { HAS_USER_READS = 0 };

static inline uint64_t read_register(uint32_t selector) {
    return selector;
}
#endif

/* False if the page has changed since look_at_page(); value is then not set. */
static inline bool read_counter(const struct counter *counter, uint64_t *value) {
    const uint64_t bits = read_register(counter->selector) << counter->unused_bits;
    keep_order();
    if (__builtin_expect(counter->page->lock != counter->sequence, 0)) return false;
    *value = counter->offset + (uint64_t)((int64_t)bits >> counter->unused_bits);
    return true;
}

/* False if the counter can't be read in user space now. With index 0, the offset may be stale too. */
static inline bool look_at_page(struct counter *counter) {
    const volatile struct perf_event_mmap_page *page = counter->page;
    counter->sequence = page->lock;
    keep_order();
    const uint32_t index = page->index;
    const uint32_t width = page->pmc_width;
    counter->selector = index - 1;
    counter->unused_bits = 64 - width;
    counter->offset = (uint64_t)page->offset;
#if defined(__aarch64__)
    if (counter->selector > 31) return false;
#endif
    return HAS_USER_READS && page->cap_user_rdpmc && index != 0 && width - 1 < 64;
}

/* The times at this moment; false if the page can't give them. Valid if a later read_counter() succeeds. */
static inline bool read_page_times(const struct counter *counter, struct counter_times *times) {
    const volatile struct perf_event_mmap_page *page = counter->page;
    if (!page->cap_user_time) return false;
    uint64_t cycles = marker_cycles();
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    const uint32_t shift = page->time_shift & 63;
    const uint64_t fraction = cycles & ((UINT64_C(1) << shift) - 1);
    const uint64_t since_update =
        page->time_offset + (cycles >> shift) * page->time_mult + (fraction * page->time_mult >> shift);
    *times = (struct counter_times){page->time_enabled + since_update, page->time_running + since_update};
    return true;
}
