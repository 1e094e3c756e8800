/* marker-pairs REGIONS THREADS: TSC cycles per empty pair, in short interleaved rounds on all threads. Prints
 * the medians for hwtally's markers, for two bare group reads of SW's events, and for PAPI's region API, or 0
 * where that does not know the CPU.
 *
 * marker-pairs 1 1 EVERY PAGES: the same for the first two, where each EVERYth pair has that many page faults
 * inside, or for 0 a sleep; and thirdly for those alone. */
#include <linux/perf_event.h>
#include <papi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hwtally/marker.h"
#include "proto/marker_clock.h"

enum {
    ROUNDS = 501,
    FAST_PAIRS = 1000,
    SLOW_PAIRS = 20,
    MOST_REGIONS = 1000,
    MOST_THREADS = 1024,
    EVENTS = 4
};
enum { OURS, BARE, PAPI, CONTENDERS };

static char names[MOST_REGIONS][16];
static int regions;
static int threads;
static int rounds = ROUNDS;
static pthread_barrier_t barrier;
static double cycles[CONTENDERS][MOST_THREADS * ROUNDS];

static int open_bare_group(void) {
    const int events[EVENTS] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS};
    int leader = -1;
    for (int i = 0; i < EVENTS; ++i) {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof attr,
                                       .config = events[i],
                                       .exclude_kernel = geteuid() != 0,
                                       .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING};
        const int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (event < 0) abort();
        if (leader < 0) leader = event;
    }
    return leader;
}

static void run_ours(int count) {
    static _Thread_local int resume_at;
    const int names_used = regions;
    int next = resume_at;
    for (int i = 0; i < count && names_used == 1; ++i) {
        hwtally_marker_start("pair");
        hwtally_marker_stop("pair");
    }
    for (int i = 0; i < count && names_used > 1; ++i, next = next + 1 == names_used ? 0 : next + 1) {
        hwtally_marker_start(names[next]);
        hwtally_marker_stop(names[next]);
    }
    resume_at = next;
}

static void run_bare(int leader) {
    uint64_t values[3 + EVENTS];
    for (int i = 0; i < 2 * SLOW_PAIRS; ++i) {
        if (read(leader, values, sizeof values) != sizeof values) abort();
    }
}

/* With one region, which is its best case. */
static bool run_papi(void) {
    for (int i = 0; i < SLOW_PAIRS; ++i) {
        if (PAPI_hl_region_begin("pair") != PAPI_OK || PAPI_hl_region_end("pair") != PAPI_OK) return false;
    }
    return true;
}

static void *measure(void *number) {
    const int leader = open_bare_group();
    for (int round = 0; round < ROUNDS; ++round) {
        for (int who = 0; who < CONTENDERS; ++who) {
            pthread_barrier_wait(&barrier);
            if (who == OURS) run_ours(FAST_PAIRS); /* the others have had the caches */
            if (who == BARE) run_bare(leader);
            const uint64_t start = marker_cycles();
            if (who == OURS) run_ours(FAST_PAIRS);
            if (who == BARE) run_bare(leader);
            if (who == PAPI && !run_papi()) continue;
            cycles[who][(size_t)number * ROUNDS + round] =
                (double)(marker_cycles() - start) / (who == OURS ? FAST_PAIRS : SLOW_PAIRS);
        }
    }
    return NULL;
}

static void disturb(char *pages, long count) {
    if (count == 0) usleep(1);
    for (long i = 0; i < count; ++i) *(volatile char *)(pages + i * 4096) = 1;
}

/* Rounds are long, so that what the markers do only now and then is in each. */
static void measure_disturbed(long every, long pages) {
    const long pairs = pages > 1 ? 1 : 1024, disturbances = (pairs + every - 1) / every;
    const size_t size = (size_t)(disturbances * pages + 1) * 4096;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    const int leader = open_bare_group();
    uint64_t values[3 + EVENTS];
    for (int turn = 0; turn < rounds * CONTENDERS; ++turn) {
        const int who = turn % CONTENDERS;
        madvise(memory, size, MADV_DONTNEED);
        /* Where faults are timed, the alarm has its credit; elsewhere the pattern has to earn that. */
        if (who == OURS && pages > 1) run_ours(FAST_PAIRS);
        const uint64_t start = marker_cycles();
        for (long i = 0; i < pairs; ++i) {
            if (who == OURS) hwtally_marker_start("pair");
            if (who == BARE && read(leader, values, sizeof values) < 0) abort();
            if (i % every == 0) disturb(memory + i / every * pages * 4096, pages);
            if (who == OURS) hwtally_marker_stop("pair");
            if (who == BARE && read(leader, values, sizeof values) < 0) abort();
        }
        cycles[who][turn / CONTENDERS] = (double)(marker_cycles() - start) / (double)pairs;
        if (who == OURS) disturb(memory + size - 4096, 1); /* the others must not pay for an armed alarm */
    }
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 5) return 2;
    regions = (int)strtol(argv[1], NULL, 10);
    threads = (int)strtol(argv[2], NULL, 10);
    if (regions < 1 || regions > MOST_REGIONS || threads < 1 || threads > MOST_THREADS) return 2;
    for (int i = 0; i < regions; ++i) snprintf(names[i], sizeof names[i], "region-%d", i % MOST_REGIONS);
    pthread_barrier_init(&barrier, NULL, threads);
    static pthread_t others[MOST_THREADS];
    for (size_t i = 1; i < (size_t)threads; ++i) pthread_create(&others[i], NULL, measure, (void *)i);
    if (argc == 5) {
        const long pages = strtol(argv[4], NULL, 10);
        rounds = pages > 1 ? ROUNDS : 51;
        measure_disturbed(strtol(argv[3], NULL, 10), pages);
    } else {
        measure(NULL);
    }
    for (int i = 1; i < threads; ++i) pthread_join(others[i], NULL);
    for (int who = 0; who < CONTENDERS; ++who) {
        qsort(cycles[who], (size_t)threads * rounds, sizeof(double), ascending);
        printf("%.1f ", cycles[who][threads * rounds / 2]);
    }
    return 0;
}
