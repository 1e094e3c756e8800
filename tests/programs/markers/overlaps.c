/* marker-overlaps CALLS INSIDE_US OUTSIDE_US: three threads sleep in a region, and for a random time outside.
 * Prints for how long any of them was inside, by its own clock. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "hwtally/marker.h"
#include "proto/marker_clock.h"

enum { THREADS = 3, MOST_CALLS = 5000 };

static struct marker_call calls[THREADS * MOST_CALLS];
static long count, inside_us, outside_us;

static void *run(void *number) {
    unsigned seed = (unsigned)(size_t)number;
    hwtally_marker_register("r");
    for (long i = 0; i < count; ++i) {
        usleep(rand_r(&seed) % outside_us);
        struct marker_call *call = &calls[(size_t)number * count + i];
        hwtally_marker_start("r");
        call->start_ticks = marker_nanoseconds();
        usleep(inside_us);
        call->stop_ticks = marker_nanoseconds();
        hwtally_marker_stop("r");
    }
    return NULL;
}

static int by_start(const void *left, const void *right) {
    const struct marker_call *one = left, *other = right;
    return (one->start_ticks > other->start_ticks) - (one->start_ticks < other->start_ticks);
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    count = strtol(argv[1], NULL, 10);
    inside_us = strtol(argv[2], NULL, 10);
    outside_us = strtol(argv[3], NULL, 10);
    if (count > MOST_CALLS) return 2;
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; ++i) pthread_create(&threads[i], NULL, run, (void *)i);
    for (size_t i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
    qsort(calls, THREADS * count, sizeof *calls, by_start);
    uint64_t covered = 0, reached = 0;
    for (long i = 0; i < THREADS * count; ++i) {
        if (calls[i].start_ticks > reached) reached = calls[i].start_ticks;
        if (calls[i].stop_ticks <= reached) continue;
        covered += calls[i].stop_ticks - reached;
        reached = calls[i].stop_ticks;
    }
    printf("%.9f\n", (double)covered / 1e9);
    return 0;
}
