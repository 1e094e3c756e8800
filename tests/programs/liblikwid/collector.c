// collector LIBRARY EVENTS ROUNDS MICROSECONDS: the calls of ClusterCockpit's LIKWID collector, through
// dlopen. With 0 rounds it runs until SIGINT. After some rounds, and after the last, it says "ready" and
// reads a letter.
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CPUS = 4096, WARM_UP = 10 };

static void *library;
static volatile sig_atomic_t child_signals, is_interrupted;

static void *symbol(const char *name) {
    void *found = dlsym(library, name);
    if (found == NULL) exit(3);
    return found;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): they are parts of a type
#define CALL(result, name, parameters) ((result(*) parameters)symbol(#name))
#define MUST(call) \
    if ((call) < 0) exit(4)

static void note_signal(int number) {
    *(number == SIGCHLD ? &child_signals : &is_interrupted) += 1;
}

static long entries_in(const char *path) {
    DIR *folder = opendir(path);
    long count = -2;
    while (folder != NULL && readdir(folder) != NULL) ++count;
    if (folder != NULL) closedir(folder);
    return count;
}

static long heap_bytes(void) {
#if __GLIBC_PREREQ(2, 33)
    return (long)mallinfo2().uordblks;
#else
    return mallinfo().uordblks;
#endif
}

static void pause_for_test(void) {
    puts("ready");
    fflush(stdout);
    getchar();
}

// Gives the first event's count in a second, on the first CPU.
static double one_round(const char *events, int count, const int *cpus, long microseconds) {
    MUST(CALL(int, perfmon_init, (int, const int *))(count, cpus));
    const int group = CALL(int, perfmon_addEventSet, (const char *))(events);
    MUST(group);
    MUST(CALL(int, perfmon_setupCounters, (int))(group));
    MUST(CALL(int, perfmon_startCounters, (void))());
    MUST(CALL(int, perfmon_readCounters, (void))());
    usleep((useconds_t)microseconds);
    MUST(CALL(int, perfmon_readCounters, (void))());
    const double rate = CALL(double, perfmon_getLastResult, (int, int, int))(group, 0, 0) /
                        CALL(double, perfmon_getLastTimeOfGroup, (int))(group);
    MUST(CALL(int, perfmon_stopCounters, (void))());
    CALL(void, perfmon_finalize, (void))();
    return rate;
}

int main(int argc, char **argv) {
    if (argc != 5 || (library = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL)) == NULL) return 2;
    signal(SIGCHLD, note_signal);
    signal(SIGINT, note_signal);
    static int cpus[MOST_CPUS];
    if (CALL(int, topology_init, (void))() != 0) return 4;
    CALL(void, HPMmode, (int))(1);
    MUST(CALL(int, HPMinit, (void))());
    const int count = CALL(int, cpustr_to_cpulist, (const char *, int *, int))("N", cpus, MOST_CPUS);
    MUST(count);
    for (int i = 0; i < count; ++i) MUST(CALL(int, HPMaddThread, (int))(cpus[i]));

    const long rounds = strtol(argv[3], NULL, 10);
    long round = 0, missing = 0, heap = 0, descriptors = 0;
    double sum = 0;
    for (; rounds == 0 ? !is_interrupted : round < rounds; ++round) {
        if (round == WARM_UP) {
            pause_for_test();
            descriptors = entries_in("/proc/self/fd");
            heap = heap_bytes();
        }
        const double rate = one_round(argv[2], count, cpus, strtol(argv[4], NULL, 10));
        missing += isnan(rate) != 0;
        sum += isnan(rate) ? 0 : rate;
    }
    heap = heap_bytes() - heap;
    pause_for_test();
    CALL(void, topology_finalize, (void))();
    printf("rounds %ld\nmissing %ld\nrate %f\n", round, missing, sum / (double)(round - missing));
    printf("heap %ld\ndescriptors %ld\n", heap, entries_in("/proc/self/fd") - descriptors);
    printf("threads %ld\nsignals %d\n", entries_in("/proc/self/task"), (int)child_signals);
    printf("children %d\n", waitpid(-1, NULL, WNOHANG | __WALL) >= 0);
    return 0;
}
