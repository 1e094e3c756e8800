#include "client/pin/tracer/follow.h"

#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/reports.h"
#include "client/pin/slots.h"
#include "client/pin/thread_file.h"
#include "client/pin/variables.h"

/* A traced system call costs tens of microseconds, so only that many are: before the first thread starts, and
 * after that once for the main thread and once for all others together. */
enum { MOST_EARLY_CALLS = 1000, MOST_LATE_CALLS = 200 };
/* The pauses between two looks at the threads: at the affinities that OpenMP has set, or at which are idle.
 */
enum { SHORTEST_PAUSE_MS = 10, LONGEST_PAUSE_MS = 640 };

/* PTRACE_GET_SYSCALL_INFO of Linux 5.3, which older headers lack. */
enum { GET_SYSTEM_CALL = 0x420e, CALL_NONE = 0, CALL_ENTRY = 1 };
struct system_call {
    uint8_t op;
    uint32_t architecture;
    uint64_t address, stack_pointer;
    union {
        struct {
            uint64_t nr, args[6];
        } entry;
        struct {
            int64_t rval;
            uint8_t is_error;
        } exit;
    };
};

struct thread {
    struct thread *next;
    pid_t id;
    int first_stop; /* as from waitpid() */
    int ordinal;
    enum thread_role role;
    pid_t creator;
    bool has_created, has_team, is_idle, has_ended;
    uint64_t cpu_ns;         /* at the last look */
    struct system_call call; /* that it is in, if that is traced */
};

static struct {
    pid_t id;
    pid_t parent;
    bool has_begun;
    bool has_openmp;
    bool follows_places; /* its OpenMP runtime places the team, the main thread included */
    int main_calls_left, other_calls_left;
    bool is_main_away;
    long pause_ms;
    unsigned threads_created;
    struct thread *threads;
} program;

static struct thread **find(pid_t id) {
    struct thread **link = &program.threads;
    while (*link != NULL && (*link)->id != id) link = &(*link)->next;
    return link;
}

static struct thread *remember(pid_t id, int first_stop) {
    struct thread *thread = malloc(sizeof *thread);
    /* The kernel then lets the program run on. */
    if (thread == NULL) exit(EXIT_FAILURE);
    *thread = (struct thread){NULL, id, first_stop, -1, ROLE_MAIN};
    return *find(id) = thread;
}

static void forget(pid_t id) {
    struct thread **link = find(id), *thread = *link;
    if (thread == NULL) return;
    *link = thread->next;
    release_thread(id);
    free(thread);
}

static int event_of(int status) {
    return status >> 16;
}

static bool is_at_system_call(int status) {
    return WSTOPSIG(status) == (SIGTRAP | 0x80);
}

static int *calls_left(pid_t id) {
    return id == program.id ? &program.main_calls_left : &program.other_calls_left;
}

/* Signals are passed on, and a program that was stopped stays so until SIGCONT. */
static void resume(pid_t id, int status) {
    const bool is_job_stop = event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    const bool is_signal = event_of(status) == 0 && !is_at_system_call(status);
    ptrace(is_job_stop           ? PTRACE_LISTEN
           : *calls_left(id) > 0 ? PTRACE_SYSCALL
                                 : PTRACE_CONT,
           id, NULL, is_signal ? (long)WSTOPSIG(status) : 0L);
}

static void place_main_thread(void) {
    /* A runtime takes only places that its first thread may run on. */
    claim_for_process(program.id, program.parent, RANK_ORDINARY,
                      program.follows_places ? CLAIM_NONE : CLAIM_SLOT, false);
    report_start_of(program.id, program.id, ROLE_MAIN, -1);
    program.main_calls_left = MOST_EARLY_CALLS;
    program.has_begun = true;
}

static bool has_chosen_affinity(pid_t id) {
    DECLARE_MASK(mask);
    return sched_getaffinity(id, plan.mask_size, mask) == 0 &&
           !is_mask_of(WHOLE_LIST, plan.mask_size, mask) && !is_pinned_to(id, plan.mask_size, mask);
}

/* Programs take their affinity for the CPUs that they may use, so the kernel's answer is replaced. */
static void tell_whole_list(pid_t asker, pid_t subject, uintptr_t address, size_t size) {
    DECLARE_MASK(mask);
    if (sched_getaffinity(subject, plan.mask_size, mask) != 0) return;
    const bool is_at_first_place = program.follows_places && is_mask_of(0, plan.mask_size, mask);
    if (!is_at_first_place && !is_pinned_to(subject, plan.mask_size, mask)) return;
    fill_mask(WHOLE_LIST, plan.mask_size, mask);
    for (size_t offset = 0; offset < size && offset < plan.mask_size; offset += sizeof(long))
        ptrace(PTRACE_POKEDATA, asker, address + offset, *(const long *)((const char *)mask + offset));
}

static void look_if_idle(struct thread *thread) {
    char state[512], times[80];
    read_thread_file(program.id, thread->id, "stat", state, sizeof state);
    read_thread_file(program.id, thread->id, "schedstat", times, sizeof times);
    const uint64_t cpu_ns = strtoull(times, NULL, 10);
    thread->is_idle = strstr(state, ") S ") != NULL && cpu_ns - thread->cpu_ns < 1000000;
    thread->cpu_ns = cpu_ns;
}

/* Once its calls are no longer traced, the main thread could ask unseen. So it has the whole list, but for
 * the time in which there is a worker for each CPU already. */
static void guard_main_thread(void) {
    if (program.follows_places) return;
    int workers = 1;
    for (const struct thread *thread = program.threads; thread != NULL; thread = thread->next)
        workers += thread->role == ROLE_WORKER && !thread->is_idle && !thread->has_ended;
    const bool leads_team = program.has_openmp && program.threads_created > 0;
    const bool is_away = program.main_calls_left == 0 && workers < plan.slot_count && !leads_team;
    if (is_away != program.is_main_away) set_away(program.id, is_away);
    program.is_main_away = is_away;
}

static void look_at_workers(void) {
    for (struct thread *thread = program.threads; thread != NULL; thread = thread->next) look_if_idle(thread);
    guard_main_thread();
}

static void thread_calls(struct thread *thread) {
    struct system_call call;
    int *left = calls_left(thread->id);
    if (syscall(SYS_ptrace, GET_SYSTEM_CALL, thread->id, sizeof call, &call) <= 0) {
        *left = 0;
    } else if (call.op == CALL_ENTRY) {
        thread->call = call;
    } else if (thread->call.op == CALL_ENTRY) {
        const uint64_t number = call.exit.is_error ? UINT64_MAX : thread->call.entry.nr;
        const pid_t named = (pid_t)thread->call.entry.args[0], subject = named != 0 ? named : thread->id;
        /* Who names another thread than the main one wants to know where that runs. */
        if (number == SYS_sched_getaffinity && (named == 0 || named == program.id))
            tell_whole_list(thread->id, subject, thread->call.entry.args[2], (size_t)call.exit.rval);
        if (number == SYS_sched_setaffinity && !program.follows_places) change_affinity(subject, 0, NULL, 0);
        thread->call.op = CALL_NONE;
        --*left;
    }
    if (thread->id == program.id && *left == 0) look_at_workers();
}

/* A thread that was bound belongs to its creator's team, unless it leads one. The leader of a team of one has
 * started no thread, and shows only by its place, which is the first. */
static pid_t team_of(const struct thread *thread) {
    struct thread *creator = *find(thread->creator);
    if (creator == NULL || thread->has_created) return thread->id;
    DECLARE_MASK(mask);
    creator->has_team |=
        sched_getaffinity(thread->id, plan.mask_size, mask) == 0 && !is_mask_of(0, plan.mask_size, mask);
    return creator->has_team ? creator->id : thread->id;
}

/* A runtime binds the first thread of every team to the first place, also if another team is there. */
static void adopt_place(struct thread *thread) {
    /* One that waits for its creator to stop has only inherited its affinity. */
    const bool is_placed = thread->id == program.id || thread->ordinal >= 0;
    if (!program.follows_places || !is_placed || !has_chosen_affinity(thread->id)) return;
    change_affinity(thread->id, 0, NULL, team_of(thread));
    if (thread->role != ROLE_BESIDE_TEAM) return;
    thread->role = ROLE_TEAM;
    report_start_of(program.id, thread->id, ROLE_TEAM, thread->ordinal);
}

static pid_t await_change(int *status) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (;;) {
        const bool needs_looks =
            program.has_begun && (program.follows_places || program.main_calls_left == 0);
        const pid_t id = waitpid(-1, status, __WALL | (needs_looks ? WNOHANG : 0));
        if (id != 0) return id;
        if (sigtimedwait(&child, NULL, &(struct timespec){0, program.pause_ms * 1000000}) > 0) continue;
        for (struct thread *thread = program.threads; thread != NULL; thread = thread->next)
            adopt_place(thread);
        if (!program.follows_places) look_at_workers();
        if (program.pause_ms < LONGEST_PAUSE_MS) program.pause_ms *= 2;
    }
}

/* Both threads wait meanwhile, so an affinity that either of them sets comes later, and stands. */
static void place_thread_created_by(pid_t creator) {
    unsigned long message = 0;
    if (ptrace(PTRACE_GETEVENTMSG, creator, NULL, &message) != 0) return;
    const pid_t id = (pid_t)message;
    struct thread *thread = *find(id);
    if (thread == NULL) {
        int status = 0;
        if (waitpid(id, &status, __WALL) != id || !WIFSTOPPED(status)) return;
        thread = remember(id, status);
    }
    thread->creator = creator;
    if (*find(creator) != NULL) (*find(creator))->has_created = true;
    thread->ordinal = (int)(program.threads_created++ & INT_MAX);
    thread->role = plan_skips(thread->ordinal)                                  ? ROLE_SKIPPED
                   : program.follows_places || plan_has_flag(PIN_ASSUME_OPENMP) ? ROLE_BESIDE_TEAM
                                                                                : ROLE_WORKER;
    if (thread->ordinal == 0) {
        /* The threads of a team are told the truth. */
        program.main_calls_left = program.has_openmp ? 0 : MOST_LATE_CALLS;
        program.other_calls_left = plan_has_flag(PIN_EVERY_THREAD) ? 0 : program.main_calls_left;
    }
    guard_main_thread();
    program.pause_ms = SHORTEST_PAUSE_MS;
    claim_for_thread(id, RANK_ORDINARY, thread->role == ROLE_WORKER ? CLAIM_SLOT : CLAIM_NONE);
    report_start_of(program.id, id, thread->role, thread->ordinal);
    resume(id, thread->first_stop);
}

/* This comes before any pthread_join() returns, so the next thread finds the slot free. */
static void thread_ends(struct thread *thread) {
    adopt_place(thread);
    report_end_of(program.id, thread->id);
    release_thread(thread->id);
    thread->has_ended = true;
    if (thread->id != program.id) guard_main_thread();
}

static void let_go(pid_t id) {
    move_thread_to(id, WHOLE_LIST);
    ptrace(PTRACE_DETACH, id, NULL, 0L);
}

bool attach_to(pid_t process) {
    const long events = PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXIT |
                        PTRACE_O_TRACESYSGOOD;
    return ptrace(PTRACE_SEIZE, process, NULL, events) == 0;
}

void follow(pid_t process, pid_t parent, bool has_openmp) {
    program.id = process;
    program.parent = parent;
    program.has_openmp = has_openmp;
    program.follows_places = has_openmp && !plan_has_flag(PIN_WITHOUT_PLACES);
    program.pause_ms = SHORTEST_PAUSE_MS;
    /* If it were ignored, no stop would send it. */
    signal(SIGCHLD, SIG_DFL);
    remember(process, 0);
    int status = 0;
    for (pid_t id; (id = await_change(&status)) > 0;) {
        struct thread *thread = *find(id);
        if (!WIFSTOPPED(status)) {
            forget(id);
        } else if (thread == NULL && !can_signal_thread(process, id)) {
            /* A forked process, in which a setuid program would lose its rights if it stayed traced. */
            let_go(id);
        } else if (thread == NULL && event_of(status) == PTRACE_EVENT_STOP) {
            /* It waits until its creator has stopped too. */
            remember(id, status);
        } else if (event_of(status) == PTRACE_EVENT_EXEC && program.has_begun) {
            release_process();
            let_go(id);
        } else {
            if (is_at_system_call(status) && thread != NULL) thread_calls(thread);
            if (event_of(status) == PTRACE_EVENT_EXEC) place_main_thread();
            if (event_of(status) == PTRACE_EVENT_CLONE) place_thread_created_by(id);
            if (event_of(status) == PTRACE_EVENT_EXIT && thread != NULL) thread_ends(thread);
            resume(id, status);
        }
    }
}
