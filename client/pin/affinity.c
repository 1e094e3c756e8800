/* The calls that read and set affinities.
 *
 * Programs take their affinity for the CPUs that they may use, and would start no workers on a pinned thread.
 * So they are told the whole list, as under taskset. The truth is for those who ask where a thread runs: the
 * threads of a team, and questions about one particular thread.
 */
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "client/pin/inheriting.h"
#include "client/pin/known_code.h"
#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/process.h"
#include "client/pin/slots.h"
#include "client/pin/variables.h"

#define CALLER __builtin_return_address(0)

enum call { BY_SCHED, BY_PTHREAD, BY_SYSCALL };

/* A runtime that is linked into the executable is known by the call that it uses. */
static enum code_kind kind_of_caller(const void *caller, enum call call) {
    const enum code_kind kind = kind_of_code(caller);
    if (kind != CODE_EXECUTABLE || call == BY_SCHED) return kind;
    return embedded_openmp() == (call == BY_PTHREAD ? OPENMP_GNU : OPENMP_LLVM) ? CODE_OPENMP : kind;
}

static bool is_in_team(enum code_kind caller) {
    if (own_thread.role == ROLE_TEAM) return true;
    if (own_thread.role == ROLE_WORKER && plan_has_flag(PIN_EVERY_THREAD)) return true;
    if (own_thread.runtime == NULL) return false;
    /* A runtime in the executable can't be asked, as it may have no symbols. */
    if (kind_of_code(own_thread.runtime) == CODE_EXECUTABLE)
        return caller == CODE_EXECUTABLE && (own_thread.has_workers || own_thread.role != ROLE_MAIN);
    return is_in_parallel_region(own_thread.runtime);
}

static bool wants_truth(pid_t thread, enum code_kind caller, enum call call) {
    if (caller == CODE_OPENMP || caller == CODE_POOL) return false;
    if (call == BY_SYSCALL && thread != 0) return true;
    /* Libraries count CPUs with pthread_getaffinity_np() too, and on any thread. */
    const bool names_thread = thread != 0 && thread != getpid();
    if (names_thread && (call == BY_SCHED || caller == CODE_EXECUTABLE)) return true;
    return (thread == 0 || thread == own_thread.id) && is_in_team(caller);
}

/* mask is the kernel's answer. */
static void answer(pid_t thread, size_t size, cpu_set_t *mask, const void *caller, enum call call) {
    if (!pinning_is_on()) return;
    const int saved_errno = errno;
    /* A runtime asks about its own thread, and before there is a team; libgomp only once. */
    const bool may_be_embedded = (thread == 0 || thread == own_thread.id) && own_thread.role != ROLE_TEAM &&
                                 !own_thread.has_workers &&
                                 (call != BY_PTHREAD || own_thread.runtime == NULL);
    const enum code_kind kind = may_be_embedded ? kind_of_caller(caller, call) : kind_of_code(caller);
    if (is_pinned_to(thread != 0 ? thread : own_thread.id, size, mask) && !wants_truth(thread, kind, call))
        fill_mask(WHOLE_LIST, size, mask);
    if (kind == CODE_OPENMP && (thread == 0 || thread == own_thread.id || thread == getpid())) {
        /* It drops all places outside its answer, wherever the program has put this thread. */
        fill_mask(WHOLE_LIST, size, mask);
        enter_openmp(caller);
    }
    errno = saved_errno;
}

static int change(pid_t thread, size_t size, const cpu_set_t *mask, const void *caller, enum call call) {
    const pid_t team = kind_of_caller(caller, call) == CODE_OPENMP ? enter_openmp(caller) : 0;
    return change_affinity(thread != 0 ? thread : calling_thread(), size, mask, team);
}

INTERPOSED int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *mask) {
    const int status = NEXT(sched_getaffinity)(thread, size, mask);
    if (status == 0) answer(thread, size, mask, CALLER, BY_SCHED);
    return status;
}

INTERPOSED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *mask) {
    const int status = NEXT(pthread_getaffinity_np)(thread, size, mask);
    if (status == 0) answer(id_of_thread(thread), size, mask, CALLER, BY_PTHREAD);
    return status;
}

/* A thread that was created with these attributes would share this one's CPU. */
INTERPOSED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    const int status = NEXT(pthread_getattr_np)(thread, attributes);
    if (status != 0 || !pinning_is_on()) return status;
    DECLARE_MASK(mask);
    if (pthread_attr_getaffinity_np(attributes, plan.mask_size, mask) == 0 &&
        is_pinned_to(id_of_thread(thread), plan.mask_size, mask)) {
        fill_mask(WHOLE_LIST, plan.mask_size, mask);
        pthread_attr_setaffinity_np(attributes, plan.mask_size, mask);
    }
    return status;
}

INTERPOSED int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t *mask) {
    if (mask == NULL || !pinning_is_on()) return NEXT(sched_setaffinity)(thread, size, mask);
    return change(thread, size, mask, CALLER, BY_SCHED);
}

INTERPOSED int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *mask) {
    if (!pinning_is_on()) return NEXT(pthread_setaffinity_np)(thread, size, mask);
    return change(id_of_thread(thread), size, mask, CALLER, BY_PTHREAD) == 0 ? 0 : errno;
}

static bool starts_task(long number) {
#ifdef SYS_fork
    if (number == SYS_fork) return true;
#endif
    enum { CLONE3 = 435 }; /* on every architecture; older headers lack the name */
    return number == SYS_clone || number == CLONE3;
}

/* LLVM's and Intel's runtimes make the system calls themselves, as does libnuma. */
INTERPOSED long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; ++i) words[i] = va_arg(arguments, long);
    va_end(arguments);
    const pid_t thread = (pid_t)words[0];
    cpu_set_t *mask = (cpu_set_t *)words[2];
    if (number == SYS_sched_setaffinity && mask != NULL && pinning_is_on())
        return change(thread, (unsigned)words[1], mask, CALLER, BY_SYSCALL);
    const bool has_left = starts_task(number) && leave_slot();
    const long result = NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    return_to_slot(has_left);
    if (number == SYS_sched_getaffinity && result > 0)
        answer(thread, (size_t)result, mask, CALLER, BY_SYSCALL);
    return result;
}
