#include "client/pin/reports.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>

#include "client/pin/holders.h"
#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/thread_file.h"

static void append_report(const struct thread_report *report) {
    ledger->reports[ledger->report_count % LEDGER_REPORTS] = *report;
    __atomic_store_n(&ledger->report_count, ledger->report_count + 1, __ATOMIC_RELEASE);
}

static void send_report(const struct thread_report *report) {
    if (!ledger_lock(ledger)) return;
    append_report(report);
    ledger_unlock(ledger);
}

void report_start_of(pid_t process, pid_t thread, enum thread_role role, int ordinal) {
    if (ledger->watched)
        send_report(
            &(struct thread_report){process, thread, THREAD_STARTS, .role = role, .ordinal = ordinal});
}

void report_start(enum thread_role role, int ordinal) {
    if (ledger->watched) report_start_of(getpid(), calling_thread(), role, ordinal);
}

/* What pthread_getcpuclockid() gives, for a thread that is known only by its id. */
static clockid_t cpu_clock_of(pid_t thread) {
    enum { PER_THREAD = 4, SCHEDULED_TIME = 2 };
    return (clockid_t)(~(unsigned)thread << 3 | PER_THREAD | SCHEDULED_TIME);
}

static void read_times(struct thread_report *report) {
    char times[80], *rest = NULL;
    read_thread_file(report->process, report->thread, "schedstat", times, sizeof times);
    report->cpu_ns = strtoull(times, &rest, 10);
    report->waiting_ns = strtoull(rest, NULL, 10);
    /* For a running thread, schedstat lags by up to a tick. */
    struct timespec used;
    if (clock_gettime(cpu_clock_of(report->thread), &used) == 0)
        report->cpu_ns = (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

void report_displacement(const struct holder *holder) {
    if (!ledger->watched) return;
    struct thread_report report = {holder->process, holder->thread,
                                   holder->is_displaced ? THREAD_LOSES_CPU : THREAD_REGAINS_CPU};
    read_times(&report);
    append_report(&report);
}

void report_end_of(pid_t process, pid_t thread) {
    if (!ledger->watched) return;
    struct thread_report report = {process, thread, THREAD_ENDS};
    DECLARE_MASK(mask);
    if (NEXT(sched_getaffinity)(thread, plan.mask_size, mask) != 0) return;
    report.only_cpu = only_cpu_of(plan.mask_size, mask);
    report.has_whole_list = is_mask_of(WHOLE_LIST, plan.mask_size, mask);
    read_thread_file(process, thread, "comm", report.name, sizeof report.name);
    read_times(&report);
    if (report.cpu_ns > 0) send_report(&report);
}

void report_end(void) {
    if (ledger->watched) report_end_of(getpid(), calling_thread());
}

void report_exit(void) {
    const int folder = ledger->watched ? open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0) return;
    _Alignas(struct dirent64) char entries[1024];
    for (ssize_t size; (size = NEXT(syscall)(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *next = entries; next < entries + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)next;
            if (entry->d_name[0] != '.') report_end_of(getpid(), (pid_t)strtol(entry->d_name, NULL, 10));
            next += entry->d_reclen;
        }
    }
    close(folder);
}
