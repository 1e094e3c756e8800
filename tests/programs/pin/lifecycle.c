/* An OpenMP program that does, for each letter of its input, one thing that a tracer could disturb.
 *   s  sends itself a queued signal, and prints its value     w  prints whether it has a child or a signal
 *   f  forks; the child prints its affinity and its tracer    e  execs its arguments
 *   t  starts many threads from each thread of its team       c  closes its output
 *   a  prints what it is told of its affinity
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "where.h"

static volatile sig_atomic_t received;

static void receive(int number, siginfo_t *signal, void *context) {
    (void)number, (void)context;
    received = signal->si_value.sival_int;
}

static void signal_self(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = receive, .sa_flags = SA_SIGINFO}, NULL);
    pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = 42});
    printf("received %d\n", received);
}

static void look_for_traces(void) {
    sigset_t pending;
    sigpending(&pending);
    const int has_child = waitpid(-1, NULL, WNOHANG | __WALL) >= 0 || errno != ECHILD;
    printf("children %d\npending %d\n", has_child, !sigisemptyset(&pending));
}

static void fork_child(void) {
    if (fork() == 0) {
        print_affinity("child", 0);
        FILE *status = fopen("/proc/self/status", "r");
        for (char line[256]; status != NULL && fgets(line, sizeof line, status) != NULL;) {
            if (strncmp(line, "TracerPid:", 10) == 0) fputs(line, stdout);
        }
        exit(0);
    }
    wait(NULL);
}

static void *count_cpus(void *count) {
    cpu_set_t mask[64];
    sched_getaffinity(0, sizeof mask, mask);
    *(int *)count += CPU_COUNT_S(sizeof mask, mask);
    return NULL;
}

static void start_threads(void) {
    int cpus = 0;
#pragma omp parallel for reduction(+ : cpus)
    for (int i = 0; i < 100; ++i) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, count_cpus, &cpus) != 0 || pthread_join(thread, NULL) != 0) abort();
    }
    printf("cpus %d\n", cpus);
}

int main(int argc, char **argv) {
    for (int letter; (letter = getchar()) != EOF; fflush(stdout)) {
        if (letter == 's') signal_self();
        if (letter == 'w') look_for_traces();
        if (letter == 'f') fork_child();
        if (letter == 't') start_threads();
        if (letter == 'a') print_told_affinity(0);
        if (letter == 'c') close(STDOUT_FILENO);
        if (letter == 'e' && argc > 1) execv(argv[1], argv + 1);
    }
    return 7;
}
