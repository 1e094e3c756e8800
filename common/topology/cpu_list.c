#include "common/topology/cpu_list.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int cpu_vector_add(struct cpu_vector *vector, int cpu) {
    if (vector->count == CPU_LIST_LIMIT) return -E2BIG;
    if (vector->count == vector->capacity) {
        const size_t capacity = 2 * vector->capacity + 64;
        int *cpus = realloc(vector->cpus, capacity * sizeof *cpus);
        if (cpus == NULL) return -ENOMEM;
        vector->cpus = cpus;
        vector->capacity = capacity;
    }
    vector->cpus[vector->count++] = cpu;
    return 0;
}

int read_number(const char **text) {
    long long number = -1;
    for (; **text >= '0' && **text <= '9'; ++*text) {
        number = (number < 0 ? 0 : 10 * number) + (**text - '0');
        if (number > INT_MAX) return -1;
    }
    return (int)number;
}

int cpu_vector_parse(struct cpu_vector *vector, const char *text) {
    do {
        const int first = read_number(&text);
        int last = first;
        if (*text == '-') {
            ++text;
            last = read_number(&text);
        }
        if (first < 0 || last < 0 || (*text != ',' && *text != '\0')) return -EINVAL;
        for (int cpu = first;; cpu += first < last ? 1 : -1) {
            const int status = cpu_vector_add(vector, cpu);
            if (status < 0) return status;
            if (cpu == last) break;
        }
    } while (*text++ == ',');
    return 0;
}

/* Under `hwtally pin`, the C library's call gives all listed CPUs, and the system call the thread's own. */
static int add_mask(struct cpu_vector *vector, pid_t thread, bool as_pinned) {
    int status = -EINVAL;
    /* The kernel refuses a mask that is smaller than its own. */
    for (int width = CPU_SETSIZE; status == -EINVAL && width <= CPU_LIST_LIMIT; width *= 2) {
        cpu_set_t *mask = CPU_ALLOC(width);
        if (mask == NULL) return -ENOMEM;
        const size_t size = CPU_ALLOC_SIZE(width);
        CPU_ZERO_S(size, mask);
        const long result =
            as_pinned ? syscall(SYS_sched_getaffinity, thread != 0 ? thread : syscall(SYS_gettid), size, mask)
                      : sched_getaffinity(thread, size, mask);
        status = result >= 0 ? 0 : -errno;
        for (int cpu = 0; status == 0 && cpu < width; ++cpu) {
            if (CPU_ISSET_S(cpu, size, mask)) status = cpu_vector_add(vector, cpu);
        }
        CPU_FREE(mask);
    }
    return status;
}

int cpu_vector_add_affinity(struct cpu_vector *vector, pid_t thread) {
    return add_mask(vector, thread, true);
}

int cpu_vector_add_allowed(struct cpu_vector *vector) {
    return add_mask(vector, getpid(), false);
}

int cpu_list_set_affinity(hwtally_cpu_list list) {
    int width = 1;
    for (size_t i = 0; i < list.count; ++i) {
        if (list.cpus[i] < 0 || list.cpus[i] >= CPU_LIST_LIMIT) return -EINVAL;
        if (list.cpus[i] >= width) width = list.cpus[i] + 1;
    }
    cpu_set_t *mask = CPU_ALLOC(width);
    if (mask == NULL) return -ENOMEM;
    const size_t size = CPU_ALLOC_SIZE(width);
    CPU_ZERO_S(size, mask);
    for (size_t i = 0; i < list.count; ++i) CPU_SET_S(list.cpus[i], size, mask);
    const int status = sched_setaffinity(0, size, mask) == 0 ? 0 : -errno;
    CPU_FREE(mask);
    return status;
}

void cpu_marks_of(hwtally_cpu_list list, struct cpu_marks *marks) {
    *marks = (struct cpu_marks){{0}};
    for (size_t i = 0; i < list.count; ++i) {
        const unsigned cpu = (unsigned)list.cpus[i];
        if (cpu < CPU_LIST_LIMIT) marks->bits[cpu / 8] |= 1U << cpu % 8;
    }
}

bool cpu_is_marked(const struct cpu_marks *marks, int cpu) {
    return (unsigned)cpu < CPU_LIST_LIMIT && (marks->bits[cpu / 8] >> cpu % 8 & 1) != 0;
}

bool cpu_list_has(hwtally_cpu_list list, int cpu) {
    for (size_t i = 0; i < list.count; ++i) {
        if (list.cpus[i] == cpu) return true;
    }
    return false;
}
