/* Preloaded, it makes CLOCK_MONOTONIC_RAW step by whole milliseconds on the CPU $COARSE_CLOCK_CPU. */
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time) {
    const char *cpu = getenv("COARSE_CLOCK_CPU");
    if (syscall(SYS_clock_gettime, clock, time) != 0) return -1;
    if (clock == CLOCK_MONOTONIC_RAW && cpu != NULL && strtol(cpu, NULL, 10) == sched_getcpu())
        time->tv_nsec -= time->tv_nsec % 1000000;
    return 0;
}
