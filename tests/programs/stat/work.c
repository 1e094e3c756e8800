/* Runs its arguments as steps, in order. Each is a word, '=' and a number.
 *   touch=PAGES  spin=CPU_MS  sleep=MS  cpu=CPU (move there)  exit=STATUS
 *   threads=N, children=N   each of N runs the remaining steps; the parent only waits
 *   churn=MS                starts and joins threads that run the remaining steps; prints how many
 *   wait=0                  prints a line, then waits for the end of standard input
 *   background=0            until the program ends, a thread starts and joins idle threads
 *   hide=0                  makes the process not dumpable
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/programs/known_work.h"

static void *run_steps(void *steps);

static void run_threads(long count, char **steps) {
    pthread_t threads[count];
    for (long i = 0; i < count; ++i) {
        if (pthread_create(&threads[i], NULL, run_steps, steps) != 0) abort();
    }
    for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void run_children(long count, char **steps) {
    for (long i = 0; i < count; ++i) {
        if (fork() != 0) continue;
        run_steps(steps);
        _exit(0);
    }
    while (wait(NULL) > 0) continue;
}

static void churn(long milliseconds, char **steps) {
    long threads = 0;
    for (const long end = microseconds_on(CLOCK_MONOTONIC) + 1000 * milliseconds;
         microseconds_on(CLOCK_MONOTONIC) < end; threads += 4) {
        run_threads(4, steps);
    }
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

static int is(const char *step, const char *word) {
    return strncmp(step, word, strlen(word)) == 0;
}

static void *run_steps(void *steps) {
    static char *no_steps[] = {NULL};
    for (char **step = steps; *step != NULL; ++step) {
        const long number = strtol(strchrnul(*step, '=') + 1, NULL, 10);
        pthread_t thread;
        if (is(*step, "touch=")) touch_pages(number);
        if (is(*step, "spin=")) spin_milliseconds(number);
        if (is(*step, "sleep=")) usleep(1000 * number);
        if (is(*step, "cpu=")) move_to(number);
        if (is(*step, "exit=")) exit((int)number);
        if (is(*step, "wait=")) wait_for_input();
        if (is(*step, "hide=")) prctl(PR_SET_DUMPABLE, 0);
        if (is(*step, "background=")) pthread_create(&thread, NULL, churn_for_ever, no_steps);
        if (is(*step, "threads=")) run_threads(number, step + 1);
        if (is(*step, "children=")) run_children(number, step + 1);
        if (is(*step, "churn=")) churn(number, step + 1);
        if (is(*step, "threads=") || is(*step, "children=") || is(*step, "churn=")) break;
    }
    return NULL;
}

int main(int argc, char **argv) {
    run_steps(argv + (argc > 0));
    return 0;
}
