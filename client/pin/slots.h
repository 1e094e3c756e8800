/* Hands out slots: always the first of those that are least taken, over all processes of the program. */
#pragma once

#include "client/pin/ledger.h"

extern struct ledger *ledger;
extern char ledger_address[sizeof LEDGER_NO_ADDRESS];

struct claim {
    int slot;
    struct holder *holder; /* NULL if it could not be recorded */
};

bool slots_open(void);
/* For the main thread of the process that further calls are about; replaces all that it held. forked: it runs
 * the same program as its parent, so both may be busy. A parent that starts another program is taken to wait.
 */
struct claim claim_for_process(pid_t process, pid_t parent, enum holder_kind kind, bool forked);
struct claim claim_for_thread(int ordinal);
void release_claim(struct claim claim);
void release_process(void);
/* Takes the slots from all but the main thread, and gives those threads the whole list. */
void evict_threads(void);
