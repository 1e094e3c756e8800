/* Starts some helper threads and then an OpenMP team; each prints its affinity.
 * Arguments: the number of helpers, then the CPU time of each in the team and of each helper, in ms.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>

#include "where.h"

/* <omp.h> belongs to one compiler, and the linter is another. */
int omp_get_thread_num(void);

static long helper_ms;
static sem_t done;

static void *help(void *number) {
    print_affinity("helper", (int)(intptr_t)number);
    work(helper_ms);
    sem_post(&done);
    for (;;) pause();
    return NULL;
}

int main(int argc, char **argv) {
    start_mpi();
    const intptr_t helpers = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    const long team_ms = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    helper_ms = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    sem_init(&done, 0, 0);
    for (intptr_t i = 0; i < helpers; ++i) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, help, (void *)i) != 0) abort();
        sem_wait(&done);
    }
#pragma omp parallel
    {
        print_affinity("omp", omp_get_thread_num());
        work(team_ms);
    }
    end_mpi();
    return 0;
}
