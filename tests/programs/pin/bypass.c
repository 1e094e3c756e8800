/* Starts a thread or process past pthread_create() and fork(), in the way that its argument names.
 * That prints its affinity, and then the main thread does. */
#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "where.h"

static sem_t printed;

static int run_child(void *unused) {
    (void)unused;
    print_affinity("t", 1);
    _exit(0);
}

static void run_thread(union sigval unused) {
    (void)unused;
    print_affinity("t", 1);
    sem_post(&printed);
}

int main(int argc, char **argv) {
    const char *way = argv[argc - 1];
    static _Alignas(16) char stack[1 << 18];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = run_thread};
    struct aiocb request = {open("/dev/zero", O_RDONLY), .aio_buf = stack, .aio_nbytes = 1,
                            .aio_sigevent = event};
    timer_t timer;
    sem_init(&printed, 0, 0);
    if (strcmp(way, "clone") == 0) clone(run_child, stack + sizeof stack, SIGCHLD, NULL);
    if (strcmp(way, "syscall") == 0 && syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L) == 0) run_child(NULL);
#if __GLIBC_PREREQ(2, 34)
    if (strcmp(way, "_Fork") == 0 && _Fork() == 0) run_child(NULL);
#endif
    if (strcmp(way, "aio") == 0 && aio_read(&request) != 0) return 1;
    if (strcmp(way, "timer") == 0 && (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
                                      timer_settime(timer, 0, &(struct itimerspec){{0}, {0, 1}}, NULL) != 0))
        return 1;
    if (wait(NULL) < 0) sem_wait(&printed);
    print_affinity("t", 0);
    return 0;
}
