/* Prints what it is told of its affinity, and what is true, in each place from which programs ask.
 * Its argument is the number of system calls that it makes before its last question.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "where.h"

/* As hwloc does when it looks at each CPU. */
static void visit_cpus_and_return(void) {
    cpu_set_t before[64], one[64];
    sched_getaffinity(0, sizeof before, before);
    for (size_t cpu = 0; cpu < 8 * sizeof before; ++cpu) {
        if (!CPU_ISSET_S(cpu, sizeof before, before)) continue;
        CPU_ZERO_S(sizeof one, one);
        CPU_SET_S(cpu, sizeof one, one);
        if (sched_setaffinity(0, sizeof one, one) != 0 || sched_getcpu() != (int)cpu) abort();
    }
    sched_setaffinity(0, sizeof before, before);
}

static void *ask(void *unused) {
    print_told_affinity(1);
    visit_cpus_and_return();
    print_affinity("t", 1);
    return unused;
}

int main(int argc, char **argv) {
    print_told_affinity(0);
    visit_cpus_and_return();
    print_affinity("t", 0);
    pthread_t thread;
    if (pthread_create(&thread, NULL, ask, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
    for (long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0; calls > 0; --calls) getppid();
    cpu_set_t mask[64] = {0};
    syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);
    printf("counted %d\n", CPU_COUNT_S(sizeof mask, mask));
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getaffinity_np(&attributes, sizeof mask, mask);
    printf("attributes %d\n", CPU_COUNT_S(sizeof mask, mask));
    print_affinity("last", 0);
    return 0;
}
