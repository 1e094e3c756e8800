/* The CPU's cycle clock. Its rate is found against the system's clock, over the time since the library was
 * loaded. */
#include <pthread.h>

#include "likwid.h"
#include "proto/marker_clock.h"

static struct marker_moment at_load;
static uint64_t cycles_per_second, baseline = UINT64_MAX;

__attribute__((constructor)) static void note_load(void) {
    if (at_load.ns == 0) at_load = marker_both_clocks();
}

/* Earlier instructions have finished. */
static uint64_t cycles_now(void) {
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#endif
    return marker_cycles();
}

static void find_rate(void) {
    enum { SHORTEST_NS = 2000000 }; /* for five digits */
    note_load();
    struct marker_moment now;
    do now = marker_both_clocks();
    while (now.ns - at_load.ns < SHORTEST_NS);
    cycles_per_second = (uint64_t)((double)(now.ticks - at_load.ticks) * 1e9 / (double)(now.ns - at_load.ns));
    for (int attempt = 0; attempt < 10; ++attempt) {
        const uint64_t start = cycles_now(), cost = cycles_now() - start;
        if (cost < baseline) baseline = cost;
    }
}

void timer_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_rate);
}

void timer_finalize(void) {}

void timer_start(TimerData *timer) {
    timer->start.int64 = cycles_now();
}

void timer_stop(TimerData *timer) {
    timer->stop.int64 = cycles_now();
}

void timer_reset(TimerData *timer) {
    timer->start.int64 = timer->stop.int64 = 0;
}

uint64_t timer_getBaseline(void) {
    timer_init();
    return baseline;
}

uint64_t timer_getCycleClock(void) {
    timer_init();
    return cycles_per_second;
}

uint64_t timer_printCycles(const TimerData *timer) {
    const uint64_t start = timer->start.int64 + timer_getBaseline();
    return timer->stop.int64 > start ? timer->stop.int64 - start : 0;
}

double timer_print(const TimerData *timer) {
    return (double)timer_printCycles(timer) / (double)timer_getCycleClock();
}

/* Only on x86 does the cycle clock run at the CPU's nominal rate. */
uint64_t timer_getCpuClock(void) {
#if defined(__x86_64__)
    return timer_getCycleClock();
#else
    return get_cpuInfo()->clock;
#endif
}

uint64_t timer_getCpuClockCurrent(int cpu) {
    return freq_getCpuClockCurrent(cpu) * 1000;
}

int timer_sleep(unsigned long microseconds) {
    const struct timespec time = {(time_t)(microseconds / 1000000), (long)(microseconds % 1000000 * 1000)};
    return clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL);
}
