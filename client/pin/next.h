/* The definitions that this library's own ones hide: the C library's, or those of a later preload. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <threads.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

// clang-format off
#define HIDDEN_CALLS(X) \
    X(pthread_create) X(sched_getaffinity) X(pthread_getaffinity_np) X(pthread_setaffinity_np) \
    X(pthread_attr_setaffinity_np) X(syscall) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) \
    X(_exit) X(thrd_create)
// clang-format on

extern struct hidden_calls {
#define DECLARE(name) void *_Atomic name;
    HIDDEN_CALLS(DECLARE)
#undef DECLARE
} hidden_calls;

/* Other libraries' constructors may call before ours has run. */
#define NEXT(name)                                                       \
    ((__typeof__(&(name)))(hidden_calls.name != NULL ? hidden_calls.name \
                                                     : (hidden_calls.name = dlsym(RTLD_NEXT, #name))))

/* dlsym() is not safe after vfork() or in a signal handler, where some of the calls are. */
void find_hidden_calls(void);
