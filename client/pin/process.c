#include "client/pin/process.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

#include "client/pin/known_code.h"
#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/reports.h"
#include "client/pin/variables.h"

static struct {
    bool is_on;
    pid_t id;
    char *const *arguments;
    enum program_kind kind;
    int home_slot;
    atomic_uint threads_created;
    atomic_bool has_openmp;
    atomic_bool has_ended;
    pthread_key_t end_of_thread;
} process;

static _Thread_local struct claim own_claim __attribute__((tls_model("initial-exec"))) = {WHOLE_LIST, NULL};

static void thread_ends(void *unused) {
    (void)unused;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    report_end();
    release_claim(own_claim);
    own_claim.holder = NULL;
}

void thread_begins(struct claim claim, enum thread_role role, int ordinal) {
    own_claim = claim;
    if (claim.holder != NULL) claim.holder->thread = gettid();
    pthread_setspecific(process.end_of_thread, &process);
    report_start(role, ordinal);
}

static void place_main_thread(bool forked) {
    const bool moved = forked && program_moved_this_thread();
    process.id = getpid();
    process.threads_created = 0;
    struct claim claim = claim_for_process(
        process.id, getppid(), process.kind == PROGRAM_ORDINARY ? HOLDER_PROGRAM : HOLDER_BYSTANDER, forked);
    if (moved || process.kind == PROGRAM_LAUNCHER) {
        release_claim(claim);
        claim.slot = WHOLE_LIST;
    }
    if (!moved) move_to(claim.slot);
    process.home_slot = claim.slot == WHOLE_LIST ? 0 : claim.slot;
    thread_begins(claim, moved ? ROLE_SELF_PLACED : ROLE_MAIN, -1);
}

static void after_fork(void) {
    const int saved_errno = errno;
    unlock_known_code();
    place_main_thread(true);
    errno = saved_errno;
}

static void start_pinning(void) {
    const int saved_errno = errno;
    if (plan_read() && slots_open() && pthread_key_create(&process.end_of_thread, thread_ends) == 0) {
        process.kind = kind_of_this_program(process.arguments);
        place_main_thread(false);
        pthread_atfork(lock_known_code, unlock_known_code, after_fork);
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

int own_slot(void) {
    return own_claim.slot;
}

int home_slot(void) {
    return process.home_slot;
}

int next_ordinal(void) {
    return (int)(process.threads_created++ & INT_MAX);
}

void note_openmp(void) {
    /* The runtime may be loaded late, as a Python module's is. */
    if (!atomic_exchange(&process.has_openmp, true) && !plan_has_flag(PIN_EVERY_THREAD)) evict_threads();
}

bool program_moved_this_thread(void) {
    DECLARE_MASK(mask);
    return !process.has_openmp && NEXT(sched_getaffinity)(0, plan.mask_size, mask) == 0 &&
           !is_mask_of(own_claim.slot, plan.mask_size, mask);
}
