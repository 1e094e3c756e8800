/* Where the calling thread runs. */
#include <sched.h>

#include "likwid.h"

/* Gives 1 on success. */
static int pin_to(int count, const int *cpus) {
    enum { MOST_CPUS = 1 << 20 };
    int highest = -1;
    for (int i = 0; i < count; ++i) {
        if (cpus[i] < 0 || cpus[i] >= MOST_CPUS) return 0;
        if (cpus[i] > highest) highest = cpus[i];
    }
    cpu_set_t *set = highest >= 0 ? CPU_ALLOC(highest + 1) : NULL;
    if (set == NULL) return 0;
    const size_t size = CPU_ALLOC_SIZE(highest + 1);
    CPU_ZERO_S(size, set);
    for (int i = 0; i < count; ++i) CPU_SET_S(cpus[i], size, set);
    const int is_pinned = sched_setaffinity(0, size, set) == 0;
    CPU_FREE(set);
    return is_pinned;
}

int likwid_pinThread(int cpu) {
    return pin_to(1, &cpu);
}

int likwid_pinProcess(int cpu) {
    return pin_to(1, &cpu);
}

void affinity_pinThread(int cpu) {
    pin_to(1, &cpu);
}

void affinity_pinProcess(int cpu) {
    pin_to(1, &cpu);
}

void affinity_pinProcesses(int count, const int *cpus) {
    pin_to(count, cpus);
}

int likwid_getProcessorId(void) {
    return sched_getcpu();
}

int affinity_processGetProcessorId(void) {
    return sched_getcpu();
}

int affinity_threadGetProcessorId(void) {
    return sched_getcpu();
}
