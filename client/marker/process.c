#include "client/marker/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/marker/for_liblikwid.h"
#include "client/marker/lock.h"
#include "client/marker/side_client.h"

_Thread_local struct recorder *hwm_plain_recorder;
unsigned char hwtally_marker_is_off_;

static _Thread_local struct recorder *thread_recorder __attribute__((tls_model("initial-exec")));
static struct recorder *process_recorder;
static struct recorder *all_recorders;
static pthread_key_t thread_end;
/* How often the program has asked for the next group. */
static uint32_t groups_passed;

static void end_thread(void *ending) {
    struct recorder *recorder = ending;
    hwm_read_now(recorder);
    hwm_plain_recorder = thread_recorder = NULL;
    hwm_lock();
    *(recorder->previous != NULL ? &recorder->previous->next : &all_recorders) = recorder->next;
    if (recorder->next != NULL) recorder->next->previous = recorder->previous;
    hwm_free_recorder(recorder, false);
    hwm_unlock();
}

static void forget_recorders(bool is_forked_child) {
    for (struct recorder *next = NULL; all_recorders != NULL; all_recorders = next) {
        next = all_recorders->next;
        if (!is_forked_child && all_recorders->holders[0] != NULL)
            *all_recorders->holders[0] = *all_recorders->holders[1] = NULL;
        hwm_free_recorder(all_recorders, is_forked_child);
    }
    hwm_plain_recorder = thread_recorder = process_recorder = NULL;
    hwm_forget_connection();
    hwm_forget_hardware_owner();
    hwm_forget_costs();
}

static void start_anew_in_child(void) {
    forget_recorders(true);
    if (hwm_header != NULL) pthread_setspecific(thread_end, NULL);
    hwm_renew_lock();
}

static void begin_at(const char *address) {
    static bool is_prepared;
    const int saved_errno = errno;
    const bool is_attached = hwm_attach(address) && pthread_key_create(&thread_end, end_thread) == 0;
    if (is_attached && !is_prepared) {
        is_prepared = pthread_atfork(hwm_lock, hwm_unlock, start_anew_in_child) == 0;
        hwm_find_literals();
    }
    __atomic_store_n(&hwtally_marker_is_off_, !(is_attached && is_prepared), __ATOMIC_RELAXED);
    errno = saved_errno;
}

static void begin(void) {
    begin_at(secure_getenv(MARKER_MEMORY_VARIABLE));
}

int hwtally_marker_attach_(const char *address) {
    if (!hwm_is_active()) begin_at(address);
    return hwm_is_active();
}

void hwtally_marker_detach_(void) {
    hwm_lock();
    __atomic_store_n(&hwtally_marker_is_off_, 1, __ATOMIC_RELAXED);
    pthread_key_delete(thread_end);
    forget_recorders(false);
    groups_passed = 0;
    hwm_detach();
    hwm_unlock();
}

bool hwm_is_active(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, begin);
    return !hwtally_marker_is_off_;
}

/* Early, in case the program clears its environment. Its own constructors may still come first. */
__attribute__((constructor)) static void begin_on_load(void) {
    hwm_is_active();
}

/* So that the totals reach to the end. The counters stay open for later destructors. */
__attribute__((destructor)) static void read_on_exit(void) {
    if (thread_recorder != NULL) hwm_read_now(thread_recorder);
    if (hwtally_marker_is_off_) return;
    hwm_lock();
    if (process_recorder != NULL) hwm_read_now(process_recorder);
    hwm_unlock();
}

uint32_t hwm_wanted_group(void) {
    const uint32_t groups = hwm_header->shape.group_count;
    if (groups == 1) return 0;
    const uint32_t passed = __atomic_load_n(&groups_passed, __ATOMIC_RELAXED);
    const uint32_t wanted = passed != 0 ? passed : __atomic_load_n(&hwm_header->turn, __ATOMIC_RELAXED);
    return wanted < groups ? wanted : wanted % groups;
}

void hwm_choose_next_group(void) {
    __atomic_store_n(&hwm_header->has_chosen_groups, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&groups_passed, 1, __ATOMIC_RELAXED);
}

struct recorder *hwm_existing_recorder(enum recorder_kind kind) {
    return kind == OF_THREAD ? thread_recorder : process_recorder;
}

static struct recorder *add_recorder(enum recorder_kind kind) {
    hwm_lock();
    struct recorder *recorder = hwm_new_recorder(kind == OF_THREAD ? (pid_t)syscall(SYS_gettid) : 0);
    if (recorder != NULL) {
        recorder->next = all_recorders;
        if (all_recorders != NULL) all_recorders->previous = recorder;
        all_recorders = recorder;
    }
    hwm_unlock();
    if (kind == OF_PROCESS) return process_recorder = recorder;
    pthread_setspecific(thread_end, recorder);
    if (recorder != NULL) {
        recorder->holders[0] = &thread_recorder;
        recorder->holders[1] = &hwm_plain_recorder;
    }
    if (hwm_header->shape.group_count == 1 && hwm_header->uses_cycle_clock) hwm_plain_recorder = recorder;
    return thread_recorder = recorder;
}

struct recorder *hwm_current_recorder(enum recorder_kind kind) {
    struct recorder *recorder = hwm_existing_recorder(kind);
    const uint32_t wanted = hwm_wanted_group();
    if (recorder != NULL && (recorder->group == wanted || recorder->is_changing_group)) return recorder;
    const int saved_errno = errno;
    if (recorder == NULL) recorder = add_recorder(kind);
    if (recorder != NULL) hwm_select_group(recorder, wanted);
    errno = saved_errno;
    return recorder;
}
