/* Regions with and without a page fault or a switch, in a random order, with more of those between them.
 * Prints how many it has made of each. With an argument, it first puts a counter of its
 * own in the place of the alarm's descriptor, and prints whether the markers have enabled that. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hwtally/marker.h"

enum { ROUNDS = 20000 };

static char *next_page;

static void fault(void) {
    *(volatile char *)next_page = 1;
    next_page += getpagesize();
}

static void pair(const char *name) {
    hwtally_marker_start(name);
    hwtally_marker_stop(name);
}

static int replace_alarm(void) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .sample_period = 1};
    const int own = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    uint64_t id = 0;
    int alarm = 100;
    while (alarm > 0 && (alarm == own || ioctl(alarm, PERF_EVENT_IOC_ID, &id) != 0)) --alarm;
    if (own < 0 || alarm == 0) exit(77);
    return dup2(own, alarm);
}

int main(int argc, char **argv) {
    (void)argv;
    const size_t size = (size_t)ROUNDS * getpagesize();
    next_page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(next_page, size, MADV_NOHUGEPAGE);
    fault();
    usleep(1);
    long faults = 0, sleeps = 0, outside = 0;
    for (int warm = 0; warm < 2; ++warm) {
        const char *const names[] = {"all", "faults", "sleeps", "quiet"};
        for (int i = 0; i < 4; ++i) pair(names[i]);
        for (int i = 0; i < 4; ++i) hwtally_marker_reset(names[i]);
    }
    const int own = argc > 1 ? replace_alarm() : -1;
    hwtally_marker_start("all");
    for (unsigned round = 1, random = 1; round < ROUNDS; ++round) {
        random = random * 1103515245 + 12345;
        /* Phases of many faults use up the credit for the alarm, and those of few restore it. */
        const unsigned kind = (random >> 16) % (round / 2000 % 2 == 0 ? 200 : 6);
        const char *name = kind == 0 ? "faults" : kind == 1 && round % 8 == 0 ? "sleeps" : "quiet";
        if (kind == 2) fault(), ++outside;
        hwtally_marker_start(name);
        if (*name == 'f') fault(), ++faults;
        if (*name == 's') usleep(200), ++sleeps;
        hwtally_marker_stop(name);
    }
    hwtally_marker_stop("all");
    uint64_t counted = 0;
    if (own >= 0 && read(own, &counted, sizeof counted) < 0) return 1;
    printf("faults %ld\nsleeps %ld\noutside %ld\nown %lu\n", faults, sleeps, outside, (unsigned long)counted);
    return 0;
}
