#include "client/pin/process.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

#include "client/pin/known_code.h"
#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/reports.h"
#include "client/pin/slots.h"
#include "client/pin/variables.h"

static struct {
    atomic_bool is_on;
    pid_t id;
    char *const *arguments;
    enum program_kind kind;
    atomic_uint threads_created;
    atomic_bool has_openmp;
    atomic_bool has_ended;
    pthread_key_t end_of_thread;
} process;

_Thread_local struct own_thread own_thread;
/* Found out before a fork, since the parent may have gone by the time that its child looks. */
static _Thread_local bool forks_self_placed __attribute__((tls_model("initial-exec")));

static void thread_ends(void *unused) {
    (void)unused;
    if (!process.is_on) return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    report_end();
    release_thread(own_thread.id);
}

void thread_begins(enum thread_role role, int ordinal, pid_t team) {
    own_thread = (struct own_thread){calling_thread(), role, ordinal, team, own_thread.runtime};
    pthread_setspecific(process.end_of_thread, &process);
    report_start(role, ordinal);
}

static void place_main_thread(bool forked) {
    const bool moved = forked && forks_self_placed;
    process.id = getpid();
    process.threads_created = 0;
    /* The workers that a team's thread forks must be able to take that team's CPUs. */
    const enum rank rank = process.kind != PROGRAM_ORDINARY ? RANK_BYSTANDER
                           : own_thread.runtime != NULL     ? RANK_TEAM
                                                            : RANK_ORDINARY;
    const enum claim claim = moved                              ? CLAIM_AS_PLACED
                             : process.kind == PROGRAM_LAUNCHER ? CLAIM_NONE
                                                                : CLAIM_SLOT;
    claim_for_process(process.id, getppid(), rank, claim, forked);
    thread_begins(moved ? ROLE_SELF_PLACED : ROLE_MAIN, -1, 0);
}

static void before_fork(void) {
    forks_self_placed = process.is_on && program_moved_this_thread();
    lock_known_code();
}

static void after_fork(void) {
    const int saved_errno = errno;
    unlock_known_code();
    /* In a new namespace, the ledger's ids mean other processes. The next program starts one of its own. */
    if (process.is_on && getppid() == 0) {
        process.is_on = false;
        if (!forks_self_placed) move_thread_to(0, WHOLE_LIST);
    }
    if (process.is_on) place_main_thread(true);
    errno = saved_errno;
}

static void start_pinning(void) {
    const int saved_errno = errno;
    if (plan_read() && slots_open() && pthread_key_create(&process.end_of_thread, thread_ends) == 0) {
        process.kind = kind_of_this_program(process.arguments);
        place_main_thread(false);
        pthread_atfork(before_fork, unlock_known_code, after_fork);
        process.is_on = true;
    }
    errno = saved_errno;
}

bool pinning_is_on(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* A sanitizer's runtime starts even before the C library. */
    if (environ != NULL) pthread_once(&once, start_pinning);
    return process.is_on;
}

/* The C library passes main()'s arguments to constructors. */
__attribute__((constructor)) static void library_loaded(int count, char **arguments) {
    (void)count;
    process.arguments = arguments;
    find_hidden_calls();
    pinning_is_on();
}

__attribute__((destructor)) static void process_ends(void) {
    /* After vfork(), all this is the parent's. */
    if (!process.is_on || process.id != getpid() || atomic_exchange(&process.has_ended, true)) return;
    report_exit();
    release_process();
}

/* Shells and forked workers end this way, which runs no destructor. */
INTERPOSED void _exit(int status) {
    process_ends();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

bool is_launcher(void) {
    return process.kind == PROGRAM_LAUNCHER;
}

int next_ordinal(void) {
    return (int)(process.threads_created++ & INT_MAX);
}

pid_t id_of_thread(pthread_t thread) {
    clockid_t clock = 0;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~clock >> 3 : -1;
}

void note_openmp(void) {
    /* The runtime may be loaded late, as a Python module's is. */
    if (!atomic_exchange(&process.has_openmp, true) && !plan_has_flag(PIN_EVERY_THREAD)) evict_threads();
}

pid_t enter_openmp(const void *runtime) {
    note_openmp();
    own_thread.runtime = runtime;
    if (own_thread.team == 0) {
        own_thread.team = own_thread.id;
        if (own_thread.role == ROLE_WORKER || own_thread.role == ROLE_BESIDE_TEAM)
            report_start(ROLE_LEADER, own_thread.ordinal);
    }
    return own_thread.team;
}

bool program_moved_this_thread(void) {
    DECLARE_MASK(mask);
    /* A thread that the C library started for itself has only inherited its affinity. */
    return own_thread.id != 0 && NEXT(sched_getaffinity)(0, plan.mask_size, mask) == 0 &&
           !is_mask_of(WHOLE_LIST, plan.mask_size, mask) &&
           !is_pinned_to(own_thread.id, plan.mask_size, mask);
}
