/* Which slot a thread holds: the first of those that are least taken, over all processes of the program.
 * holders.h says who of its holders is pinned. A thread that can't be recorded has the whole list.
 */
#pragma once

#include <sched.h>

#include "client/pin/ledger.h"

extern char ledger_address[sizeof LEDGER_NO_ADDRESS];

bool slots_open(void);

enum claim { CLAIM_SLOT, CLAIM_NONE, CLAIM_AS_PLACED /* its affinity is the program's choice */ };

/* For the main thread of the process that further calls are about; replaces all that it held. forked: it runs
 * the same program as its parent, so both may be busy. A parent that starts another program is taken to wait.
 */
void claim_for_process(pid_t process, pid_t parent, enum rank rank, enum claim claim, bool forked);
void claim_for_thread(pid_t thread, enum rank rank, enum claim claim);
/* For a new thread that its OpenMP runtime has bound already. */
void claim_for_place(pid_t thread, pid_t team);
void release_thread(pid_t thread);
void release_process(void);
/* Takes the slots from all but the main thread and teams. */
void evict_threads(void);
/* While it is away, a thread has the whole list, for what it starts to inherit. Keeps errno. */
void set_away(pid_t thread, bool is_away);

/* sched_setaffinity() on behalf of the program, or with a team on behalf of its OpenMP runtime. Since they
 * are told the whole list as their affinity, setting that puts the thread back where it was before.
 * Without a mask, the thread has been moved already. */
int change_affinity(pid_t thread, size_t size, const cpu_set_t *mask, pid_t team);
/* Whether that affinity of the thread is the pinning's work, and not the program's. Takes no lock. */
bool is_pinned_to(pid_t thread, size_t size, const cpu_set_t *mask);
