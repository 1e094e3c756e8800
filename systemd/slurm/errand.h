/* A command that slurmstepd sends off, and waits for only so long. Whatever befalls it leaves the step alone.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

/* One that is overdue. With SlurmdParameters=contain_spank, a hook runs in a process of its own that shares
 * only its memory with the next one's. So this has no descriptor, and need not be a child. */
typedef struct errand {
    pid_t pid;                  /* 0 if there is none */
    unsigned long long started; /* tells it from a later process with its number */
} errand;

typedef struct errand_order {
    char **arguments; /* the first is the program's path */
    char *const *variables;
    uid_t uid;
    gid_t gid;
    int output; /* -1 discards it */
    /* Unless it is NULL, it runs in the command's process first, and may add to the arguments. */
    void (*prepare)(char **arguments);
} errand_order;

typedef enum errand_outcome { ERRAND_DONE, ERRAND_FAILED, ERRAND_OVERDUE } errand_outcome;

/* Logs what it complains of. One that is overdue goes on until errand_cancel(). */
errand_outcome errand_run(errand *sent, const errand_order *order, int wait_ms);
void errand_cancel(errand *sent);

#pragma GCC visibility pop
