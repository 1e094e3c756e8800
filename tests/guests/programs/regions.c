/* regions SCENE INSTRUCTIONS TIMES: marks loops of known length. The scenes are listed at the end. */
#include <hwtally/marker.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loop.h"

enum { THREADS = 3 };

static uint64_t instructions;
static uint64_t times;

static void must(int status) {
    if (status != 0) abort();
}

static void marked_loop(void) {
    const uint64_t length = instructions;
    hwtally_marker_start("loop");
    run_instructions(length);
    hwtally_marker_stop("loop");
}

static void loops(void) {
    for (uint64_t i = 0; i < times; ++i) marked_loop();
}

static void plain_loops(void) {
    run_instructions(times * instructions);
}

static void *call(void *function) {
    ((void (*)(void))function)();
    return NULL;
}

static void on_threads(void (*function)(void)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; ++i) must(pthread_create(&threads[i], NULL, call, (void *)function));
    for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
}

/* Each thread also runs as much outside its region, and the main thread as much without any marker. */
static void half_marked(void) {
    must(hwtally_marker_register("loop"));
    plain_loops();
    loops();
}

static void threads(void) {
    plain_loops();
    on_threads(half_marked);
}

static void process(void) {
    plain_loops();
    must(hwtally_marker_start_process("loop"));
    on_threads(plain_loops);
    must(hwtally_marker_stop_process("loop"));
    plain_loops();
}

static void forks(void) {
    loops();
    const pid_t child = fork();
    loops();
    if (child > 0) waitpid(child, NULL, 0);
}

/* The thread loses its counters and gets them back, on another CPU if there is one. */
static void wanders(void) {
    must(hwtally_marker_register("loop"));
    must(hwtally_marker_start("around"));
    for (uint64_t i = 0; i < times; ++i) {
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(i % 2, &cpus);
        sched_setaffinity(0, sizeof cpus, &cpus);
        usleep(1000);
        marked_loop();
    }
    must(hwtally_marker_stop("around"));
}

static void switches(void) {
    loops();
    must(hwtally_marker_next_group());
    loops();
    loops();
}

static void forbid_system_calls(void) {
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog filter = {sizeof only_exit / sizeof *only_exit, only_exit};
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void sealed(void) {
    must(hwtally_marker_register("loop"));
    forbid_system_calls();
    loops();
    _exit(0);
}

/* The region "pairs" holds that many empty pairs, and the loop around them. */
static void pairs_of(const char *name) {
    const uint64_t count = times;
    must(hwtally_marker_register(name));
    must(hwtally_marker_start("pairs"));
    for (uint64_t i = 0; i < count; ++i) {
        hwtally_marker_start(name);
        hwtally_marker_stop(name);
    }
    must(hwtally_marker_stop("pairs"));
}

static void pairs(void) {
    pairs_of("empty");
}

static void pairs_by_buffer(void) {
    char name[] = "empty";
    pairs_of(name);
}

/* A child prints what it can still count once hwtally has gone. */
static void outlives(void) {
    const pid_t launcher = getppid();
    int ready[2];
    must(pipe(ready));
    if (fork() != 0) {
        must(read(ready[0], ready, 1) != 1);
        return;
    }
    loops();
    must(write(ready[1], "", 1) != 1);
    while (kill(launcher, 0) == 0) usleep(100000);
    usleep(700000); /* the daemon looks twice a second, in the guest's time, which no load stretches */
    must(hwtally_marker_reset("loop"));
    loops();
    double count = 0;
    hwtally_marker_read("loop", NULL, NULL, &count, 1);
    printf("%.0f\n", count);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"loops", loops},      {"threads", threads}, {"process", process},
                  {"forks", forks},      {"wanders", wanders}, {"switches", switches},
                  {"sealed", sealed},    {"pairs", pairs},     {"pairs-by-buffer", pairs_by_buffer},
                  {"outlives", outlives}};
    for (size_t i = 0; argc == 4 && i < sizeof scenes / sizeof *scenes; ++i) {
        if (strcmp(argv[1], scenes[i].name) != 0) continue;
        instructions = strtoull(argv[2], NULL, 10);
        times = strtoull(argv[3], NULL, 10);
        scenes[i].play();
        return 0;
    }
    return 2;
}
