#include "systemd/slurm/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <slurm/spank.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* slurmstepd waits for the end of its tasks' pipes, so the command must hold none of them. */
static void close_all_but_streams(void) {
    enum { CLOSE_RANGE = 436 }; /* of Linux 5.9, on every architecture */
    if (syscall(CLOSE_RANGE, 3, ~0U, 0) == 0) return;
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor >= 3; --descriptor) close((int)descriptor);
}

static _Noreturn void become_command(const errand_order *order, int complaints) {
    /* Any of these may have the number of a stream. */
    const int nothing = fcntl(open("/dev/null", O_RDWR), F_DUPFD, 3);
    const int streams[] = {nothing, order->output < 0 ? nothing : fcntl(order->output, F_DUPFD, 3),
                           fcntl(complaints, F_DUPFD, 3)};
    for (int stream = 0; stream < 3; ++stream) {
        if (dup2(streams[stream], stream) < 0) _exit(126);
    }
    close_all_but_streams();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (order->prepare != NULL) order->prepare(order->arguments);
    if (chdir("/") != 0 || setgroups(0, NULL) != 0 || setgid(order->gid) != 0 || setuid(order->uid) != 0)
        _exit(126);
    execve(order->arguments[0], order->arguments, order->variables);
    _exit(127);
}

static bool ends_within(int complaints, int wait_ms) {
    const int64_t deadline = now_ms() + wait_ms;
    for (int64_t left = wait_ms;; left = deadline - now_ms()) {
        struct pollfd stream = {complaints, POLLIN, 0};
        const int ready = poll(&stream, 1, left > 0 ? (int)left : 0);
        /* What a command that has ended has said is read to its end, however late. */
        if (ready == 0 || (left < 0 && (stream.revents & POLLHUP) == 0)) return false;
        if (ready < 0) continue;
        char text[512];
        const ssize_t size = read(complaints, text, sizeof text);
        if (size == 0) return true;
        for (ssize_t i = 0; i < size; ++i) {
            if ((unsigned char)text[i] < ' ') text[i] = ' ';
        }
        if (size > 0) slurm_info("%.*s", (int)size, text);
    }
}

/* In clock ticks since the boot; 0 if there is no such process. */
static unsigned long long start_of(pid_t pid) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    const ssize_t size = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (file >= 0) close(file);
    text[size > 0 ? size : 0] = '\0';
    const char *field = strrchr(text, ')');
    for (int number = 2; field != NULL && number < 22; ++number) field = strchr(field + 1, ' ');
    return field == NULL ? 0 : strtoull(field, NULL, 10);
}

errand_outcome errand_run(errand *sent, const errand_order *order, int wait_ms) {
    errand_cancel(sent);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return ERRAND_FAILED;
    const pid_t pid = fork();
    if (pid == 0) become_command(order, ends[1]);
    close(ends[1]);
    const bool is_overdue = pid > 0 && !ends_within(ends[0], wait_ms);
    close(ends[0]);
    if (is_overdue) {
        *sent = (errand){pid, start_of(pid)};
        return ERRAND_OVERDUE;
    }

    int status = -1;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
    if (status == -1 || (WIFEXITED(status) && WEXITSTATUS(status) >= 126))
        slurm_info("hwtally: can't run %s", order->arguments[0]);
    return status == 0 ? ERRAND_DONE : ERRAND_FAILED;
}

void errand_cancel(errand *sent) {
    enum { DYING_MS = 50 };
    const errand overdue = *sent;
    sent->pid = 0;
    if (overdue.pid == 0 || overdue.started == 0 || start_of(overdue.pid) != overdue.started) return;
    kill(overdue.pid, SIGKILL);
    /* Until it is gone, it keeps Slurm from removing the step's cgroup. */
    for (const int64_t deadline = now_ms() + DYING_MS; now_ms() < deadline; poll(NULL, 0, 1)) {
        if (start_of(overdue.pid) != overdue.started || waitpid(overdue.pid, NULL, WNOHANG) > 0) return;
    }
}
