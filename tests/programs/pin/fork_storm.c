/* Forks while other threads start threads. A child that inherits a taken lock hangs, and is killed. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "where.h"

static void *nothing(void *unused) {
    return unused;
}

static void start_and_join(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, nothing, NULL) != 0 || pthread_join(thread, NULL) != 0) abort();
}

static void *churn(void *unused) {
    for (;;) {
        start_and_join();
        cpu_set_t mask[64];
        for (int i = 0; i < 1000; ++i) sched_getaffinity(0, sizeof mask, mask);
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, churn, NULL) != 0) return 1;
    for (int i = 0; i < 200; ++i) {
        if (fork() == 0) {
            alarm(20);
            start_and_join();
            _exit(0);
        }
        int status = 0;
        if (wait(&status) < 0 || status != 0) return 1;
    }
    print_affinity("t", 0);
    return 0;
}
