/* hot STEP MILLISECONDS...: does each step in turn, for that much CPU time. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/programs/known_work.h"
#include "tests/programs/profile/spin.h"

APART static void three_parts(long ms) {
    spin(3 * ms);
}
APART static void one_part(long ms) {
    spin(ms);
}

APART static void *in_thread(void *ms) {
    three_parts(*(long *)ms);
    return NULL;
}

APART static void shares(long ms) {
    pthread_t thread;
    if (fork() == 0) {
        one_part(ms);
        _exit(0);
    }
    pthread_create(&thread, NULL, in_thread, &ms);
    pthread_join(thread, NULL);
    wait(NULL);
}

APART static void leaf(long ms) {
    spin(ms);
}
APART static void left(long ms) {
    leaf(3 * ms);
}

/* The compiler has to realign its stack. */
APART static void right(long ms) {
    _Alignas(64) volatile char aligned[64];
    volatile char sized[ms];
    aligned[0] = sized[0] = 1;
    leaf(ms * aligned[0] * sized[0]);
}

APART static void calls(long ms) {
    left(ms);
    right(ms);
}

APART static void faulting(long pages) {
    char *memory = mmap(NULL, pages << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages << 12, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; ++page) ((volatile char *)memory)[page << 12] = 1;
    munmap(memory, pages << 12);
}

static void *briefly(void *unused) {
    for (int i = 0; i < 600000; ++i) __asm__ volatile("");
    return unused;
}

static void short_threads(long count) {
    for (pthread_t thread; count > 0; --count) {
        pthread_create(&thread, NULL, briefly, NULL);
        pthread_join(thread, NULL);
    }
}

/* The libraries that $PLUGINS lists, one after the other and most likely at the same address. */
static void plugins(long ms) {
    for (char *path = strtok(getenv("PLUGINS"), ":"); path != NULL; path = strtok(NULL, ":")) {
        void *library = dlopen(path, RTLD_NOW);
        void (*run)(long) = NULL;
        *(void **)&run = dlsym(library, "run");
        run(ms);
        dlclose(library);
    }
}

static void generated(long ms) {
#ifdef __x86_64__
    const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    const unsigned count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(code, code + sizeof count_down);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (map == NULL) abort();
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof count_down, getenv("NAME"));
    fclose(map);
    void (*run)(long) = NULL;
    *(void **)&run = code;
    for (const long end = microseconds_on(CLOCK_THREAD_CPUTIME_ID) + 1000 * ms;
         microseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        run(1000000);
}

struct stretch {
    long length_us, lost_us;
};

static void *add_up_gaps(void *argument) {
    struct stretch *stretch = argument;
    const long start = microseconds_on(CLOCK_MONOTONIC);
    for (long before = start, now; before - start < stretch->length_us; before = now) {
        now = microseconds_on(CLOCK_MONOTONIC);
        if (now - before > 1) stretch->lost_us += now - before;
    }
    return NULL;
}

/* A thread on every CPU watches the clock. Prints the time over that in which the least lucky of them ran. */
static void timed(long ms) {
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t threads[cpus];
    struct stretch stretches[cpus];
    long most_lost_us = 0;
    for (long i = 0; i < cpus; ++i) {
        stretches[i] = (struct stretch){1000 * ms, 0};
        pthread_create(&threads[i], NULL, add_up_gaps, &stretches[i]);
    }
    for (long i = 0; i < cpus; ++i) {
        pthread_join(threads[i], NULL);
        if (stretches[i].lost_us > most_lost_us) most_lost_us = stretches[i].lost_us;
    }
    printf("%.6f\n", (double)ms / ((double)ms - (double)most_lost_us / 1000));
}

APART int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(long);
    } steps[] = {{"shares", shares},       {"calls", calls},     {"leaf", leaf},
                 {"faults", faulting},     {"plugins", plugins}, {"threads", short_threads},
                 {"generated", generated}, {"timed", timed}};
    for (int word = 1; word + 1 < argc; word += 2) {
        for (size_t i = 0; i < sizeof steps / sizeof *steps; ++i) {
            if (strcmp(argv[word], steps[i].name) == 0) steps[i].run(strtol(argv[word + 1], NULL, 10));
        }
    }
    return 0;
}
