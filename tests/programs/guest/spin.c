// spin MS [THREADS [CALLS [ROUNDS]]]: the workload of the x86 guests. Each thread spins for MS milliseconds
// of its own CPU time, in CALLS calls of the region "spin". It asks the kernel for the time once in ROUNDS
// rounds.
#include <hwtally/marker.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 16 };

static double call_ms;
static long calls, rounds;
static pthread_barrier_t all_ready;

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec / 1e6);
}

static void *spin(void *unused) {
    // The model's sockets are always busy, so a thread that began late would leave some traffic uncounted.
    hwtally_marker_register("spin");
    pthread_barrier_wait(&all_ready);
    for (long call = 0; call < calls; call++) {
        hwtally_marker_start("spin");
        double end = cpu_ms() + call_ms;
        for (long round = 0; round % rounds != 0 || cpu_ms() < end; round++) {
            // 20 microseconds for the guest, and next to nothing for QEMU.
            for (int i = 0; i < 25; i++) __asm__ volatile(".fill 400, 1, 0x90");
            __builtin_ia32_pause();  // QEMU's CPUs take turns, and this gives the others theirs
        }
        hwtally_marker_stop("spin");
    }
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[MOST_THREADS];
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    calls = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    rounds = argc > 4 ? strtol(argv[4], NULL, 10) : 1;
    if (argc < 2 || rounds < 1 || count < 1 || count > MOST_THREADS || calls < 1) return 2;
    call_ms = strtod(argv[1], NULL) / (double)calls;
    pthread_barrier_init(&all_ready, NULL, (unsigned)count);

    for (long i = 1; i < count; i++) {
        if (pthread_create(&threads[i], NULL, spin, NULL) != 0) return 1;
    }
    spin(NULL);
    for (long i = 1; i < count; i++) pthread_join(threads[i], NULL);
    return 0;
}
