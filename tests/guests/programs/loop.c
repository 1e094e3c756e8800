/* loop INSTRUCTIONS [THREADS [CPU...]]: each thread runs a loop of that length, once on each CPU named.
 * Pad the numbers with zeros to one width, and all else takes the same instructions from run to run. */
#include "loop.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

static uint64_t instructions;
static char **cpus;

/* Unlike strtoull, it takes as long for a leading zero as for any digit. */
static uint64_t number(const char *digits) {
    uint64_t value = 0;
    for (; *digits != '\0'; ++digits) value = 10 * value + (uint64_t)(*digits - '0');
    return value;
}

static void *work(void *unused) {
    if (*cpus == NULL) run_instructions(instructions);
    for (char **cpu = cpus; *cpu != NULL; ++cpu) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(number(*cpu), &set);
        if (sched_setaffinity(0, sizeof set, &set) != 0) abort();
        run_instructions(instructions);
    }
    return unused;
}

int main(int argc, char **argv) {
    enum { MOST_THREADS = 64 };
    pthread_t threads[MOST_THREADS];
    const uint64_t count = argc > 2 ? number(argv[2]) : 1;
    if (argc < 2 || count > MOST_THREADS) return 2;
    instructions = number(argv[1]);
    cpus = argv + (argc > 3 ? 3 : argc);
    for (uint64_t i = 1; i < count; ++i) {
        if (pthread_create(&threads[i], NULL, work, NULL) != 0) abort();
    }
    work(NULL);
    for (uint64_t i = 1; i < count; ++i) pthread_join(threads[i], NULL);
    return 0;
}
