#include "client/pin/slots.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/pin/plan.h"
#include "client/pin/variables.h"

struct ledger *ledger;
char ledger_address[sizeof LEDGER_NO_ADDRESS];

/* One holder of a closer kind outweighs any number of the next. */
static const uint64_t RIVAL = 1ULL << 40, STRANGER = 1 << 20, ANCESTOR = 1;

static uint64_t *loads; /* by slot; used under the ledger's lock */

enum { MOST_ANCESTORS = 32 };

static struct {
    pid_t process;
    pid_t ancestors[MOST_ANCESTORS]; /* the parent first */
    int ancestor_count;
    enum holder_kind kind;
    bool forked;
} self;

#define FOR_EACH_HOLDER \
    for (struct holder *holder = ledger->holders; holder < ledger->holders + ledger->holder_end; ++holder)

bool slots_open(void) {
    char *address = getenv(PIN_LEDGER);
    if (address == NULL || strlen(address) != strlen(LEDGER_NO_ADDRESS)) return false;
    ledger = ledger_attach(address);
    /* In place, as setenv() may be the program's own and not ready: it is in bash. */
    if (ledger == NULL) ledger = ledger_create(address);
    memcpy(ledger_address, address, sizeof ledger_address);
    loads = allocate_for_good((size_t)plan.slot_count * sizeof *loads);
    return ledger != NULL && loads != NULL;
}

static bool is_process(const struct holder *holder) {
    return holder->kind == HOLDER_PROGRAM || holder->kind == HOLDER_BYSTANDER;
}

static void drop(struct holder *holder) {
    holder->kind = HOLDER_NONE;
    while (ledger->holder_end > 0 && ledger->holders[ledger->holder_end - 1].kind == HOLDER_NONE)
        --ledger->holder_end;
}

static void drop_process(pid_t process) {
    FOR_EACH_HOLDER {
        if (holder->process == process) drop(holder);
    }
}

/* One that was killed could not say so. */
static void drop_ended_processes(void) {
    FOR_EACH_HOLDER {
        if (is_process(holder) && kill(holder->process, 0) != 0 && errno == ESRCH)
            drop_process(holder->process);
    }
}

static pid_t parent_of(pid_t process) {
    FOR_EACH_HOLDER {
        if (is_process(holder) && holder->process == process) return holder->parent;
    }
    return 0;
}

static bool is_ancestor(pid_t process) {
    for (int i = 0; i < self.ancestor_count; ++i) {
        if (self.ancestors[i] == process) return true;
    }
    return false;
}

static uint64_t weight_of(const struct holder *holder, bool for_thread) {
    if (holder->process == self.process) return RIVAL;
    const bool is_sibling = !for_thread && is_process(holder) && holder->parent == self.ancestors[0];
    if (holder->kind == HOLDER_BYSTANDER) {
        /* Subshells avoid each other, but no program avoids a shell. */
        return is_sibling && self.forked && self.kind == HOLDER_BYSTANDER ? STRANGER : 0;
    }
    if (is_ancestor(holder->process)) return self.forked ? ANCESTOR : 0;
    return is_sibling ? RIVAL : STRANGER;
}

static struct claim claim_locked(enum holder_kind kind) {
    memset(loads, 0, (size_t)plan.slot_count * sizeof *loads);
    struct claim claim = {0, NULL};
    FOR_EACH_HOLDER {
        if (holder->kind == HOLDER_NONE) {
            if (claim.holder == NULL) claim.holder = holder;
        } else if (holder->slot >= 0 && holder->slot < plan.slot_count) {
            loads[holder->slot] += weight_of(holder, kind == HOLDER_THREAD);
        }
    }
    for (int slot = 1; slot < plan.slot_count; ++slot) {
        if (loads[slot] < loads[claim.slot]) claim.slot = slot;
    }
    if (claim.holder == NULL && ledger->holder_end < LEDGER_HOLDERS)
        claim.holder = &ledger->holders[ledger->holder_end++];
    if (claim.holder != NULL)
        *claim.holder = (struct holder){kind, self.process, self.ancestors[0], 0, claim.slot};
    return claim;
}

struct claim claim_for_process(pid_t process, pid_t parent, enum holder_kind kind, bool forked) {
    self.process = process;
    self.kind = kind;
    self.forked = forked;
    self.ancestor_count = 0;
    if (!ledger_lock(ledger)) return (struct claim){0, NULL};
    drop_process(self.process);
    drop_ended_processes();
    for (pid_t next = parent; next != 0 && self.ancestor_count < MOST_ANCESTORS; next = parent_of(next)) {
        self.ancestors[self.ancestor_count++] = next;
    }
    const struct claim claim = claim_locked(kind);
    ledger_unlock(ledger);
    return claim;
}

struct claim claim_for_thread(int ordinal) {
    struct claim claim = {0, NULL};
    if (ledger_lock(ledger)) {
        claim = claim_locked(HOLDER_THREAD);
        ledger_unlock(ledger);
    }
    if (claim.holder == NULL) claim.slot = (ordinal % plan.slot_count + 1) % plan.slot_count;
    return claim;
}

void release_claim(struct claim claim) {
    if (claim.holder == NULL || !ledger_lock(ledger)) return;
    if (claim.holder->process == self.process) {
        claim.holder->slot = WHOLE_LIST;
        if (!is_process(claim.holder)) drop(claim.holder);
    }
    ledger_unlock(ledger);
}

void release_process(void) {
    if (!ledger_lock(ledger)) return;
    drop_process(self.process);
    ledger_unlock(ledger);
}

void evict_threads(void) {
    DECLARE_MASK(mask);
    fill_mask(WHOLE_LIST, plan.mask_size, mask);
    if (!ledger_lock(ledger)) return;
    FOR_EACH_HOLDER {
        if (holder->kind != HOLDER_THREAD || holder->process != self.process || holder->thread == 0) continue;
        holder->slot = WHOLE_LIST;
        sched_setaffinity(holder->thread, plan.mask_size, mask);
    }
    ledger_unlock(ledger);
}
