/* The definitions that this library's own ones hide: the C library's, or those of a later preload. */
#pragma once

#include <aio.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

pid_t _Fork(void); /* NOLINT: glibc 2.34 has added it */

// clang-format off
#define HIDDEN_CALLS(X) \
    X(pthread_create) X(sched_getaffinity) X(sched_setaffinity) X(pthread_getaffinity_np) \
    X(pthread_setaffinity_np) X(syscall) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) \
    X(_exit) X(thrd_create) X(clone) X(_Fork) X(timer_create) X(mq_notify) X(aio_read) X(aio_read64) \
    X(aio_write) X(aio_write64) X(lio_listio) X(lio_listio64) X(pthread_getattr_np)
// clang-format on

enum hidden_call {
#define ENUMERATE(name) HIDDEN_##name,
    HIDDEN_CALLS(ENUMERATE)
#undef ENUMERATE
        HIDDEN_CALL_COUNT
};

/* Looks it up on first use, since other libraries' constructors may call before ours has run. */
void *hidden_call(enum hidden_call call);
#define NEXT(name) ((__typeof__(&(name)))hidden_call(HIDDEN_##name))

/* dlsym() is not safe after vfork() or in a signal handler, where some of the calls are. */
void find_hidden_calls(void);

/* gettid() and tgkill(), which glibc has only from 2.30 on. */
static inline pid_t calling_thread(void) {
    return (pid_t)NEXT(syscall)(SYS_gettid);
}

/* errno tells why not. */
static inline bool can_signal_thread(pid_t process, pid_t thread) {
    return NEXT(syscall)(SYS_tgkill, process, thread, 0) == 0;
}
