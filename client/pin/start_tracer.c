#include "client/pin/start_tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/pin/variables.h"

/* Runs no handlers of fork(), and the child's end sends no SIGCHLD that the program could find pending. */
static pid_t fork_unnoticed(void) {
    return (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
}

static void become_tracer(const char *const *arguments, int verdict) {
    size_t count = 0;
    while (environ[count] != NULL) ++count;
    char *plan[count + 1];
    count = 0;
    for (char **variable = environ; *variable != NULL; ++variable) {
        if (strstr(*variable, PIN_VARIABLE_PREFIX) == *variable) plan[count++] = *variable;
    }
    plan[count] = NULL;
    if (dup2(verdict, STDOUT_FILENO) < 0 || fcntl(STDOUT_FILENO, F_SETFD, 0) != 0) return;
    syscall(SYS_execve, arguments[0], arguments, plan);
}

bool start_tracer(const char *tracer_path, bool has_openmp) {
    /* The first process of a container would inherit the tracer as a child. */
    int verdict[2];
    if (getpid() == 1 || pipe2(verdict, O_CLOEXEC) != 0) return false;
    char process[16], parent[16];
    snprintf(process, sizeof process, "%d", getpid());
    snprintf(parent, sizeof parent, "%d", getppid());
    const char *arguments[] = {tracer_path, TRACER_FOLLOW, has_openmp ? TRACER_OPENMP : TRACER_THREADS,
                               process,     parent,        NULL};

    /* Yama lets only ancestors trace otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0L, 0L, 0L);
    const pid_t middle = fork_unnoticed();
    if (middle == 0) {
        if (fork_unnoticed() == 0) become_tracer(arguments, verdict[1]);
        _exit(0);
    }
    close(verdict[1]);
    if (middle > 0) TEMP_FAILURE_RETRY(waitpid(middle, NULL, __WCLONE));
    char attached = 0;
    const bool is_traced = TEMP_FAILURE_RETRY(read(verdict[0], &attached, 1)) == 1;
    close(verdict[0]);
    prctl(PR_SET_PTRACER, 0L, 0L, 0L, 0L);
    return is_traced;
}
