/* Memory that all processes of a pinned program share: who holds which slot, and reports for the watcher.
 *
 * It is a System V segment that is marked for removal at once. So it needs no file and no descriptor,
 * can be found again after exec, and goes with its last user however that ends.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum holder_kind { HOLDER_NONE, HOLDER_PROGRAM, HOLDER_BYSTANDER, HOLDER_THREAD };

/* The main thread of a process, or another thread that has a slot. */
struct holder {
    enum holder_kind kind;
    pid_t process;
    pid_t parent;
    pid_t thread; /* 0 until it runs */
    int slot;     /* or -1 */
};

/* Why a thread has a slot, or has none. */
enum thread_role {
    ROLE_UNKNOWN, /* the library did not see it start */
    ROLE_MAIN,
    ROLE_WORKER,
    ROLE_TEAM,
    ROLE_SKIPPED,
    ROLE_BESIDE_TEAM,
    ROLE_RUNTIME,
    ROLE_SELF_PLACED,
};

/* Sent when a thread starts and ends, since the watcher's samples would miss those moments. */
struct thread_report {
    pid_t process;
    pid_t thread;
    enum thread_role role; /* known only at the start, as is the next field */
    int ordinal;           /* its bit in a skip mask; -1 for a main thread */
    bool ended;            /* known only at the end, as are all further fields */
    bool has_whole_list;
    int only_cpu; /* -1 if it may run on several */
    uint64_t cpu_ns;
    uint64_t waiting_ns;
    char name[16];
};

enum { LEDGER_HOLDERS = 8192, LEDGER_REPORTS = 16384 };

struct ledger {
    uint64_t token;
    pthread_mutex_t mutex;
    bool watched;
    uint64_t report_count; /* ever written; report n is at n % LEDGER_REPORTS */
    uint32_t holder_end;
    struct holder holders[LEDGER_HOLDERS];
    struct thread_report reports[LEDGER_REPORTS];
};

/* Addresses have this length, so that one can replace another inside the environment. */
#define LEDGER_NO_ADDRESS "ffffffff:0000000000000000"

/* Overwrites address. Without System V segments, the ledger reaches forked processes only. NULL: no memory.
 */
struct ledger *ledger_create(char *address);
/* NULL if it has gone. */
struct ledger *ledger_attach(const char *address);
void ledger_detach(struct ledger *ledger);

/* False if the holder is stopped, or is this very thread in a signal handler. */
bool ledger_lock(struct ledger *ledger);
void ledger_unlock(struct ledger *ledger);

#ifdef __cplusplus
}
#endif
