/* Places the threads of another process, through ptrace. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The process runs on, and is placed when it next execs. */
bool attach_to(pid_t process);
/* Returns when that program has ended, or has exec'd another. */
void follow(pid_t process, pid_t parent, bool has_openmp);
