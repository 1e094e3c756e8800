/* The tracer of static programs; variables.h has its two command lines. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/pin/plan.h"
#include "client/pin/program_file.h"
#include "client/pin/slots.h"
#include "client/pin/start_tracer.h"
#include "client/pin/tracer/follow.h"
#include "client/pin/variables.h"

static int start_program(const char *tracer_path, const char *kind, const char *path, char **arguments) {
    const bool has_openmp = strcmp(kind, TRACER_OPENMP) == 0;
    if (strcmp(kind, TRACER_ALONE) != 0 && !start_tracer(tracer_path, has_openmp) &&
        !plan_has_flag(PIN_QUIET)) {
        fprintf(stderr, "hwtally: warning: '%s' %s\n", path,
                untraced_consequence(has_openmp && !plan_has_flag(PIN_WITHOUT_PLACES)));
    }
    /* The preloaded execve() would lead back here. */
    syscall(SYS_execve, path, arguments, environ);
    fprintf(stderr,
            "hwtally: can't run '%s': %s\n  check that it is a program, and that you may execute it\n", path,
            strerror(errno));
    return 126;
}

static void close_all_descriptors(void) {
    DIR *open_ones = opendir("/proc/self/fd");
    if (open_ones == NULL) return;
    for (const struct dirent *entry; (entry = readdir(open_ones)) != NULL;) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != dirfd(open_ones)) close(descriptor);
    }
    closedir(open_ones);
}

static int follow_program(bool has_openmp, pid_t process, pid_t parent) {
    /* What is meant for the program's terminal or job must reach the program, whose end is also ours. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    if (chdir("/") != 0 || !slots_open() || !attach_to(process) || write(STDOUT_FILENO, "", 1) != 1) return 1;
    close_all_descriptors();
    follow(process, parent, has_openmp);
    return 0;
}

int main(int count, char **arguments) {
    if (count < 4 || !plan_read()) {
        fputs("This is a part of 'hwtally pin'; run that instead.\n", stderr);
        return 2;
    }
    if (count != 5 || strcmp(arguments[1], TRACER_FOLLOW) != 0)
        return start_program(arguments[0], arguments[2], arguments[3], arguments + 4);
    return follow_program(strcmp(arguments[2], TRACER_OPENMP) == 0, (pid_t)strtol(arguments[3], NULL, 10),
                          (pid_t)strtol(arguments[4], NULL, 10));
}
