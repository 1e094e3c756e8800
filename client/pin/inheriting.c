/* Calls that start a thread or a process past pthread_create() and fork(). It can't be placed, so its creator
 * has the whole list meanwhile, for it to inherit. */
#include "client/pin/inheriting.h"

#include <errno.h>
#include <stdarg.h>

#include "client/pin/next.h"
#include "client/pin/process.h"
#include "client/pin/slots.h"

bool leave_slot(void) {
    const bool leaves = pinning_is_on() && own_thread.id == calling_thread() && !program_moved_this_thread();
    if (leaves) set_away(own_thread.id, true);
    return leaves;
}

void return_to_slot(bool has_left) {
    /* A new process comes by here too. */
    if (has_left && own_thread.id == calling_thread()) set_away(own_thread.id, false);
}

#define DEFINE_IF(condition, name, parameters, ...)        \
    INTERPOSED int name parameters {                       \
        const bool has_left = (condition) && leave_slot(); \
        const int result = NEXT(name)(__VA_ARGS__);        \
        return_to_slot(has_left);                          \
        return result;                                     \
    }

static bool runs_in_thread(const struct sigevent *event) {
    return event != NULL && event->sigev_notify == SIGEV_THREAD;
}

// clang-format off
DEFINE_IF(runs_in_thread(event), timer_create, (clockid_t clock, struct sigevent *event, timer_t *timer),
          clock, event, timer)
DEFINE_IF(runs_in_thread(event), mq_notify, (mqd_t queue, const struct sigevent *event), queue, event)

#define DEFINE_AIO(bits)                                                                                     \
    DEFINE_IF(true, aio_read##bits, (struct aiocb##bits *request), request)                                  \
    DEFINE_IF(true, aio_write##bits, (struct aiocb##bits *request), request)                                 \
    DEFINE_IF(true, lio_listio##bits, (int mode, struct aiocb##bits *const requests[], int count,            \
                                       struct sigevent *event), mode, requests, count, event)
DEFINE_AIO()
DEFINE_AIO(64)
// clang-format on

/* A program that looks for it at run time finds ours, also beside a glibc that has none. */
INTERPOSED pid_t _Fork(void) {
    if (NEXT(_Fork) == NULL) return errno = ENOSYS, -1;
    const bool has_left = leave_slot();
    const pid_t child = NEXT(_Fork)();
    return_to_slot(has_left);
    return child;
}

INTERPOSED int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...) {
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_id = va_arg(rest, pid_t *);
    void *storage = va_arg(rest, void *);
    pid_t *child_id = va_arg(rest, pid_t *);
    va_end(rest);
    const bool has_left = leave_slot();
    const int result = NEXT(clone)(routine, stack, flags, argument, parent_id, storage, child_id);
    return_to_slot(has_left);
    return result;
}
