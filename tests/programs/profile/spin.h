/* Functions whose CPU time is known in advance. */
#pragma once

#include <time.h>

/* In the thread's own CPU time, so that load on the machine does not matter. It is inlined into its function.
 */
static inline __attribute__((always_inline)) void spin(long milliseconds) {
    long end = 0;
    for (;;) {
        struct timespec time;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        const long now = time.tv_sec * 1000000 + time.tv_nsec / 1000;
        if (end == 0) end = now + 1000 * milliseconds;
        if (now >= end) return;
        for (int i = 0; i < 400000; ++i) __asm__ volatile("");
    }
}

/* No tail call, no inlining, and no merging of equal functions. */
#define APART __attribute__((noinline, noipa, used, optimize("no-optimize-sibling-calls")))
