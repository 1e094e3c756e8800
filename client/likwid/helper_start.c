#include "client/likwid/helper_start.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/likwid/helper.h"

struct launch {
    char program[PATH_MAX + 32];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    char **environment;
    __typeof__(&posix_spawnp) spawn;
};

/* Beside the shared library, wherever the installation has been moved; else on PATH. */
static void find_program(char *path, size_t room) {
#ifdef PREFIX_FROM_LIBRARY
    Dl_info library;
    char file[PATH_MAX];
    if (dladdr(&hwl_verbosity, &library) != 0 && realpath(library.dli_fname, file) != NULL) {
        *strrchr(file, '/') = '\0';
        snprintf(path, room, "%s/" PREFIX_FROM_LIBRARY "/bin/hwtally", file);
        if (access(path, X_OK) == 0) return;
    }
#endif
    snprintf(path, room, "hwtally");
}

/* What is preloaded is meant for the program. The pin library would take the helper for a part of it, and
 * warn that it has escaped. */
static void choose_spawn(struct launch *launch) {
    launch->spawn = posix_spawnp;
#ifdef PREFIX_FROM_LIBRARY
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    if (libc != NULL) *(void **)&launch->spawn = dlsym(libc, "posix_spawnp");
#endif
}

static char **environment_without_preloads(void) {
    size_t count = 0, kept = 0;
    while (environ != NULL && environ[count] != NULL) ++count;
    char **environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0; environment != NULL && i < count; ++i) {
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0) environment[kept++] = environ[i];
    }
    return environment;
}

static int spawn_and_exit(void *argument) {
    struct launch *launch = argument;
    char *arguments[] = {"hwtally", "--serve-liblikwid", NULL};
    return launch->spawn(NULL, launch->program, &launch->actions, &launch->attributes, arguments,
                         launch->environment);
}

/* A process that has called exec sends SIGCHLD at its end, and wait() would find it. So its parent is a
 * go-between, which sends no signal, and leaves it to init. Gives 0 or an errno value. */
static int spawn_as_orphan(struct launch *launch) {
    enum { STACK_SIZE = 256 << 10 };
    char *stack = malloc(STACK_SIZE);
    if (stack == NULL) return ENOMEM;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t go_between = clone(spawn_and_exit, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, launch);
    const int failure = errno;
    int status = 0;
    if (go_between > 0) waitpid(go_between, &status, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
    return go_between < 0 ? failure : WEXITSTATUS(status);
}

/* In a session of its own, so that it outlasts a Ctrl-C after which the program still wants its counts. */
static int spawn_with(int socket, struct launch *launch) {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&launch->attributes);
    posix_spawnattr_setsigmask(&launch->attributes, &none);
    posix_spawnattr_setsigdefault(&launch->attributes, &all);
    posix_spawnattr_setflags(&launch->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&launch->actions);
    posix_spawn_file_actions_adddup2(&launch->actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&launch->actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&launch->actions, STDOUT_FILENO, STDERR_FILENO);
    launch->environment = environment_without_preloads();
    const int failure = launch->environment == NULL ? ENOMEM : spawn_as_orphan(launch);
    free((void *)launch->environment);
    posix_spawn_file_actions_destroy(&launch->actions);
    posix_spawnattr_destroy(&launch->attributes);
    return failure;
}

int hwl_start_helper(void) {
    struct launch launch;
    find_program(launch.program, sizeof launch.program);
    choose_spawn(&launch);
    int ends[2], own = -1;
    int failure = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;
    if (failure == 0) {
        /* Never in the place of a standard stream that is closed. */
        own = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        failure = own < 0 ? errno : spawn_with(ends[1], &launch);
        close(ends[0]);
        close(ends[1]);
    }
    if (failure == 0) return own;
    if (own >= 0) close(own);
    errno = failure;
    return hwl_fail(-failure,
                    "put hwtally on PATH, and check the limits on processes and open files (ulimit -a)",
                    "liblikwid can't start %s: %m", launch.program);
}
