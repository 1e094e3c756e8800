// liblikwid-rounds ROUNDS [GROUP]: the median milliseconds of a collector's round on all CPUs, through the
// library that it is linked with; without a group, of the bare system calls for the events of SW.
#include <likwid.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CPUS = 4096, MOST_ROUNDS = 10000, EVENTS = 4 };

static int cpus[MOST_CPUS], cpu_count;

static int library_round(const char *name) {
    if (perfmon_init(cpu_count, cpus) != 0) return 1;
    const int group = perfmon_addEventSet(name);
    const int has_failed = group < 0 || perfmon_setupCounters(group) != 0 || perfmon_startCounters() != 0 ||
                           perfmon_readCounters() != 0 || perfmon_stopCounters() != 0;
    perfmon_finalize();
    return has_failed;
}

static int bare_round(void) {
    static const int configs[EVENTS] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                        PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS};
    static int events[MOST_CPUS][EVENTS];
    uint64_t values[1 + EVENTS];
    int has_failed = 0;
    for (int c = 0; c < cpu_count; ++c) {
        for (int e = 0; e < EVENTS; ++e) {
            struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                           .size = sizeof attr,
                                           .config = configs[e],
                                           .read_format = PERF_FORMAT_GROUP,
                                           .disabled = e == 0};
            events[c][e] =
                (int)syscall(SYS_perf_event_open, &attr, -1, cpus[c], e == 0 ? -1 : events[c][0], 0);
        }
    }
    for (int c = 0; c < cpu_count; ++c) ioctl(events[c][0], PERF_EVENT_IOC_ENABLE, 0);
    for (int c = 0; c < cpu_count; ++c) has_failed |= read(events[c][0], values, sizeof values) < 0;
    for (int c = 0; c < cpu_count; ++c) ioctl(events[c][0], PERF_EVENT_IOC_DISABLE, 0);
    for (int c = 0; c < cpu_count; ++c) has_failed |= read(events[c][0], values, sizeof values) < 0;
    for (int i = 0; i < cpu_count * EVENTS; ++i) close(events[i / EVENTS][i % EVENTS]);
    return has_failed;
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec / 1e6);
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv) {
    static double times[MOST_ROUNDS];
    const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (rounds < 1 || rounds > MOST_ROUNDS || topology_init() != 0) return 2;
    const CpuTopology *topology = get_cpuTopology();
    for (; cpu_count < (int)topology->numHWThreads && cpu_count < MOST_CPUS; ++cpu_count)
        cpus[cpu_count] = (int)topology->threadPool[cpu_count].apicId;
    for (long round = 0; round < rounds; ++round) {
        usleep(10000);  // a collector's rounds find the daemon asleep
        const double start = now_ms();
        if (argc > 2 ? library_round(argv[2]) : bare_round()) return 1;
        times[round] = now_ms() - start;
    }
    qsort(times, (size_t)rounds, sizeof *times, compare);
    printf("%f\n", times[rounds / 2]);
    return 0;
}
