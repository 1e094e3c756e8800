#include "client/pin/tracer/follow.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "client/pin/plan.h"
#include "client/pin/reports.h"
#include "client/pin/slots.h"
#include "client/pin/variables.h"

struct thread {
    struct thread *next;
    pid_t id;
    int first_stop; /* as from waitpid() */
    int ordinal;
    enum thread_role role;
    struct claim claim;
};

static struct {
    pid_t id;
    pid_t parent;
    bool has_begun;
    bool follows_places; /* its OpenMP runtime places the team, the main thread included */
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
    *thread = (struct thread){program.threads, id, first_stop, -1, ROLE_MAIN, {WHOLE_LIST, NULL}};
    return program.threads = thread;
}

static void forget(pid_t id) {
    struct thread **link = find(id), *thread = *link;
    if (thread == NULL) return;
    *link = thread->next;
    release_claim(thread->claim);
    free(thread);
}

static int event_of(int status) {
    return status >> 16;
}

/* Signals are passed on, and a program that was stopped stays so until SIGCONT. */
static void resume(pid_t id, int status) {
    const bool is_job_stop = event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    ptrace(is_job_stop ? PTRACE_LISTEN : PTRACE_CONT, id, NULL,
           event_of(status) == 0 ? (long)WSTOPSIG(status) : 0L);
}

static void place_main_thread(void) {
    struct thread *thread = *find(program.id);
    thread->claim = claim_for_process(program.id, program.parent, HOLDER_PROGRAM, false);
    move_thread_to(program.id, program.follows_places ? WHOLE_LIST : thread->claim.slot);
    report_start_of(program.id, program.id, ROLE_MAIN, -1);
    program.has_begun = true;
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
    thread->ordinal = (int)(program.threads_created++ & INT_MAX);
    thread->role = plan_skips(thread->ordinal)                                  ? ROLE_SKIPPED
                   : program.follows_places || plan_has_flag(PIN_ASSUME_OPENMP) ? ROLE_BESIDE_TEAM
                                                                                : ROLE_WORKER;
    if (thread->role == ROLE_WORKER) thread->claim = claim_for_thread(thread->ordinal);
    move_thread_to(id, thread->claim.slot);
    report_start_of(program.id, id, thread->role, thread->ordinal);
    resume(id, thread->first_stop);
}

/* This comes before any pthread_join() returns, so the next thread finds the slot free. */
static void thread_ends(struct thread *thread) {
    DECLARE_MASK(mask);
    if (thread->role == ROLE_BESIDE_TEAM && sched_getaffinity(thread->id, plan.mask_size, mask) == 0 &&
        !is_mask_of(WHOLE_LIST, plan.mask_size, mask)) {
        report_start_of(program.id, thread->id, ROLE_TEAM, thread->ordinal);
    }
    report_end_of(program.id, thread->id);
    release_claim(thread->claim);
    thread->claim.holder = NULL;
}

static void let_go(pid_t id) {
    move_thread_to(id, WHOLE_LIST);
    ptrace(PTRACE_DETACH, id, NULL, 0L);
}

bool attach_to(pid_t process) {
    const long events = PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXIT;
    return ptrace(PTRACE_SEIZE, process, NULL, events) == 0;
}

void follow(pid_t process, pid_t parent, bool has_openmp) {
    program.id = process;
    program.parent = parent;
    program.follows_places = has_openmp && !plan_has_flag(PIN_WITHOUT_PLACES);
    remember(process, 0);
    int status = 0;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        struct thread *thread = *find(id);
        if (!WIFSTOPPED(status)) {
            forget(id);
        } else if (thread == NULL && tgkill(process, id, 0) != 0) {
            /* A forked process, in which a setuid program would lose its rights if it stayed traced. */
            let_go(id);
        } else if (thread == NULL && event_of(status) == PTRACE_EVENT_STOP) {
            /* It waits until its creator has stopped too. */
            remember(id, status);
        } else if (event_of(status) == PTRACE_EVENT_EXEC && program.has_begun) {
            release_process();
            let_go(id);
        } else {
            if (event_of(status) == PTRACE_EVENT_EXEC) place_main_thread();
            if (event_of(status) == PTRACE_EVENT_CLONE) place_thread_created_by(id);
            if (event_of(status) == PTRACE_EVENT_EXIT && thread != NULL) thread_ends(thread);
            resume(id, status);
        }
    }
}
