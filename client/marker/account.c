/* The counts that the kernel accounts without perf_event. */
#include <sys/resource.h>

#include "client/marker/source.h"

void hwm_read_account(const struct source *source, struct marker_slot *slots) {
    struct rusage usage = {0};
    struct timespec cpu = {0};
    getrusage(source->tid == 0 ? RUSAGE_SELF : RUSAGE_THREAD, &usage);
    clock_gettime(source->tid == 0 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID, &cpu);
    const uint64_t cpu_ns = (uint64_t)cpu.tv_sec * 1000000000 + (uint64_t)cpu.tv_nsec;
    const uint64_t accounts[] = {[MARKER_CPU_NS] = cpu_ns,
                                 [MARKER_FAULTS] = usage.ru_minflt + usage.ru_majflt,
                                 [MARKER_MINOR_FAULTS] = usage.ru_minflt,
                                 [MARKER_MAJOR_FAULTS] = usage.ru_majflt,
                                 [MARKER_SWITCHES] = usage.ru_nvcsw + usage.ru_nivcsw};
    for (uint32_t event = 0, slot = 0; slot < source->slot_count; ++event) {
        const uint32_t account = hwm_event(source->group, event)->account;
        if (account != MARKER_UNACCOUNTED && account <= MARKER_SWITCHES)
            slots[slot++] = (struct marker_slot){accounts[account], cpu_ns};
    }
}
