/* Runs its arguments as steps, in order. Each is a word, '=' and a number or a region's name.
 *   touch=PAGES  spin=CPU_MS  sleep=MS  cpu=CPU (move there)  exit=STATUS  abort=
 *   wait=0                  prints a line, then waits for the end of standard input
 *   background=0            until the program ends, a thread starts and joins idle threads
 *   fill=PAGES              has read() fill fresh pages, whose faults are in the kernel
 *   idle=N                  starts N threads that sleep for ever
 *   first=                  ends the steps of all threads but the first to come here
 *   once=MS                 the first thread to come here sleeps
 *   waited=                 prints how long the thread has waited for a CPU, in ns
 *   hide=0                  makes the process not dumpable
 *   exec=                   replaces the program by itself, with the remaining steps
 *   meet=N                  waits until N threads have come to this step
 *   lock=  unlock=          between them is one thread at a time
 *   files=                  prints how many descriptors are open
 *   start= stop= start-all= stop-all= register= reset= next=    marker calls; a failed one prints its result
 * These run the steps up to a matching end=, or else all that remain:
 *   threads=N, children=N   in N threads or processes; the parent only waits
 *   repeat=N
 *   churn=MS                in thread after thread; prints how many
 */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "hwtally/marker.h"
#include "tests/programs/known_work.h"

static void *run_steps(void *steps);

static void run_threads(long count, char **steps) {
    if (count <= 0) return;
    pthread_t threads[count];
    for (long i = 0; i < count; ++i) {
        if (pthread_create(&threads[i], NULL, run_steps, steps) != 0) abort();
    }
    for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void start_idle_threads(unsigned count) {
    static char *steps[] = {"sleep=1000000", NULL};
    for (pthread_t thread; count > 0; --count) pthread_create(&thread, NULL, run_steps, steps);
}

static void run_children(long count, char **steps) {
    fflush(stdout);
    for (long i = 0; i < count; ++i) {
        if (fork() != 0) continue;
        run_steps(steps);
        fflush(stdout);
        _exit(0);
    }
    while (wait(NULL) > 0) continue;
}

static void churn(long milliseconds, char **steps) {
    long threads = 0;
    const long end = microseconds_on(CLOCK_MONOTONIC) + 1000 * milliseconds;
    for (; microseconds_on(CLOCK_MONOTONIC) < end; threads += 4) run_threads(4, steps);
    printf("%ld\n", threads);
}

static void *churn_for_ever(void *no_steps) {
    for (;;) run_threads(2, no_steps);
    return NULL;
}

static void move_to(long cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0) abort();
}

static void wait_for_input(void) {
    char byte = 0;
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) abort();
    while (read(STDIN_FILENO, &byte, 1) > 0) continue;
}

static void meet(long threads) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t all_have_come = PTHREAD_COND_INITIALIZER;
    static long arrivals;
    pthread_mutex_lock(&mutex);
    const long goal = (arrivals++ / threads + 1) * threads;
    if (arrivals == goal) pthread_cond_broadcast(&all_have_come);
    /* NOLINTNEXTLINE(bugprone-infinite-loop): other threads arrive meanwhile */
    while (arrivals < goal) pthread_cond_wait(&all_have_come, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void print_descriptor_count(void) {
    long entries = -3; /* ".", ".." and the folder itself */
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) abort();
    while (readdir(folder) != NULL) ++entries;
    closedir(folder);
    printf("%ld\n", entries);
}

static void fill_pages(long pages) {
    const size_t size = (size_t)(pages * sysconf(_SC_PAGESIZE));
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (memory == MAP_FAILED || zeros < 0) abort();
    madvise(memory, size, MADV_NOHUGEPAGE);
    if (pread(zeros, memory, size, 0) != (ssize_t)size) abort();
    close(zeros);
}

static void print_time_waited(void) {
    char text[100] = "", *rest = NULL;
    const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0 || pread(file, text, sizeof text - 1, 0) <= 0 || strtol(text, &rest, 10) < 0) abort();
    close(file);
    printf("%ld\n", strtol(rest, NULL, 10));
}

static int is_first(void) {
    static int arrivals;
    return __atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED) == 0;
}

static int is(const char *step, const char *word) {
    return strncmp(step, word, strlen(word)) == 0;
}

static int opens_block(const char *step) {
    return is(step, "threads=") || is(step, "children=") || is(step, "repeat=") || is(step, "churn=");
}

/* The last step of the block that opens here. */
static char **end_of_block(char **step) {
    for (int depth = 1; depth > 0 && step[1] != NULL; depth += opens_block(*step) - is(*step, "end=")) ++step;
    return step;
}

/* Every name goes through the same buffer. */
static void call_marker(const char *step) {
    static _Thread_local char name[2 * HWTALLY_MARKER_NAME_MAX];
    snprintf(name, sizeof name, "%s", strchrnul(step, '=') + 1);
    int status = 0;
    if (is(step, "start=")) status = hwtally_marker_start(name);
    if (is(step, "stop=")) status = hwtally_marker_stop(name);
    if (is(step, "start-all=")) status = hwtally_marker_start_process(name);
    if (is(step, "stop-all=")) status = hwtally_marker_stop_process(name);
    if (is(step, "register=")) status = hwtally_marker_register(name);
    if (is(step, "reset=")) status = hwtally_marker_reset(name);
    if (is(step, "next=")) status = hwtally_marker_next_group();
    if (status != 0) printf("%d\n", status);
}

static void *run_steps(void *steps) {
    static char *no_steps[] = {NULL};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (char **step = steps; *step != NULL && !is(*step, "end="); ++step) {
        const long number = strtol(strchrnul(*step, '=') + 1, NULL, 10);
        pthread_t thread;
        call_marker(*step);
        if (is(*step, "touch=")) touch_pages(number);
        if (is(*step, "spin=")) spin_milliseconds(number);
        if (is(*step, "sleep=")) usleep(1000 * number);
        if (is(*step, "cpu=")) move_to(number);
        if (is(*step, "exit=")) exit((int)number);
        if (is(*step, "abort=")) abort();
        if (is(*step, "exec=")) execv("/proc/self/exe", step);
        if (is(*step, "wait=")) wait_for_input();
        if (is(*step, "meet=")) meet(number);
        if (is(*step, "lock=")) pthread_mutex_lock(&lock);
        if (is(*step, "unlock=")) pthread_mutex_unlock(&lock);
        if (is(*step, "files=")) print_descriptor_count();
        if (is(*step, "fill=")) fill_pages(number);
        if (is(*step, "first=") && !is_first()) break;
        if (is(*step, "once=") && is_first()) usleep(1000 * number);
        if (is(*step, "waited=")) print_time_waited();
        if (is(*step, "idle=")) start_idle_threads(number);
        if (is(*step, "hide=")) prctl(PR_SET_DUMPABLE, 0);
        if (is(*step, "background=")) pthread_create(&thread, NULL, churn_for_ever, no_steps);
        if (is(*step, "threads=")) run_threads(number, step + 1);
        if (is(*step, "children=")) run_children(number, step + 1);
        if (is(*step, "churn=")) churn(number, step + 1);
        for (long i = 0; is(*step, "repeat=") && i < number; ++i) run_steps(step + 1);
        if (opens_block(*step)) step = end_of_block(step);
    }
    return NULL;
}

int main(int argc, char **argv) {
    run_steps(argv + (argc > 0));
    return 0;
}
