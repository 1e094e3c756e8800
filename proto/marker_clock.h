/* The ticks in which markers take the time. Their length is found afterwards, over the whole run. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "proto/marker_memory.h"

/* Not slewed, so that it keeps step with the cycle clock and with perf_event's times. */
static inline uint64_t marker_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t marker_cycles(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t cycles;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#else
    return marker_nanoseconds();
#endif
}

struct marker_moment {
    uint64_t ticks;
    uint64_t ns;
};

/* Of several tries, the one that was interrupted least. */
static inline struct marker_moment marker_both_clocks(void) {
    struct marker_moment best = {0, 0};
    uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
        const uint64_t before = marker_cycles();
        const uint64_t ns = marker_nanoseconds();
        const uint64_t width = marker_cycles() - before;
        if (width >= shortest) continue;
        shortest = width;
        best.ticks = before + width / 2;
        best.ns = ns;
    }
    return best;
}

static inline double marker_ns_per_tick(const struct marker_header *header) {
    if (header->uses_cycle_clock == 0) return 1;
    const struct marker_moment now = marker_both_clocks();
    return (double)(now.ns - header->first_ns) / (double)(now.ticks - header->first_ticks);
}
