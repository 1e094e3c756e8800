#include "client/pin/slots.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/pin/holders.h"
#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/variables.h"

char ledger_address[sizeof LEDGER_NO_ADDRESS];

/* What it costs to take a slot. One of a kind outweighs any number of the next. */
static const uint64_t RIVAL = 1ULL << 48, STRANGER = 1ULL << 32, ANCESTOR = 1 << 16, OTHER_PLACE = 1 << 15,
                      MATE = 1;

static struct load {
    uint64_t cost;
    bool has_stranger;
} * loads; /* by slot; used under the ledger's lock */

enum { MOST_ANCESTORS = 32 };

static struct {
    pid_t ancestors[MOST_ANCESTORS]; /* the parent first */
    int ancestor_count;
    bool forked;
} self;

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

static bool is_main(const struct holder *holder) {
    return holder->thread == holder->process;
}

static pid_t parent_of(pid_t process) {
    FOR_EACH_HOLDER(holder) {
        if (holder->process == process) return holder->parent;
    }
    return 0;
}

static bool is_ancestor(pid_t process) {
    for (int i = 0; i < self.ancestor_count; ++i) {
        if (self.ancestors[i] == process) return true;
    }
    return false;
}

static uint64_t cost_of_joining(const struct holder *holder, const struct holder *claimer) {
    /* The runtime wants them together, or is just replacing one by the other. */
    if (claimer->team != 0 && holder->team == claimer->team && holder->place == claimer->place) return MATE;
    if (holder->process == claimer->process) return RIVAL;
    const bool is_sibling = is_main(claimer) && is_main(holder) && holder->parent == claimer->parent;
    if (holder->rank == RANK_BYSTANDER && !holder->is_self_placed) {
        /* Subshells avoid each other, but no program avoids a shell. */
        return is_sibling && self.forked && claimer->rank == RANK_BYSTANDER ? STRANGER : 0;
    }
    if (is_ancestor(holder->process) && holder->rank <= claimer->rank) return self.forked ? ANCESTOR : 0;
    return is_sibling ? RIVAL : STRANGER;
}

/* A thread that is bound to a place looks from there on, so that a team keeps the order of the list. */
static int cheapest_slot(const struct holder *claimer) {
    const bool has_place = claimer->team != 0;
    for (int slot = 0; slot < plan.slot_count; ++slot)
        loads[slot] = (struct load){has_place && plan.cpus[slot] != claimer->place ? OTHER_PLACE : 0, false};
    FOR_EACH_HOLDER(holder) {
        if (holder == claimer || holder->slot < 0 || holder->slot >= plan.slot_count) continue;
        const uint64_t cost = cost_of_joining(holder, claimer);
        loads[holder->slot].cost += cost;
        loads[holder->slot].has_stranger |= cost == STRANGER && !is_ancestor(holder->process);
    }
    const int first = has_place ? slot_of_cpu(claimer->place) : 0;
    int cheapest = first;
    for (int step = 1; step < plan.slot_count; ++step) {
        const int slot = (first + step) % plan.slot_count;
        if (loads[slot].cost < loads[cheapest].cost) cheapest = slot;
    }
    return cheapest;
}

/* The threads that a pool's parent starts to tend it must not unpin its workers. */
static int first_slot_for(const struct holder *claimer) {
    int slot = cheapest_slot(claimer);
    if (is_main(claimer) || claimer->rank == RANK_TEAM || !loads[slot].has_stranger) return slot;
    drop_ended_processes();
    slot = cheapest_slot(claimer);
    return loads[slot].has_stranger ? WHOLE_LIST : slot;
}

static void follow_change(struct holder *holder, pid_t team) {
    DECLARE_MASK(mask);
    if (NEXT(sched_getaffinity)(holder->thread, plan.mask_size, mask) != 0) return;
    const int cpu = only_cpu_of(plan.mask_size, mask), wanted = slot_of_cpu(cpu);
    const bool is_back = is_mask_of(WHOLE_LIST, plan.mask_size, mask);
    holder->is_self_placed = !is_back && (team == 0 || wanted == WHOLE_LIST);
    if (holder->is_self_placed) {
        holder->pinned_cpu = -1;
    } else if (team != 0 && is_back) {
        holder->team = 0;
        holder->given = holder->home;
    } else if (team != 0) {
        holder->rank = RANK_TEAM;
        holder->team = team;
        holder->place = cpu;
        holder->given = cheapest_slot(holder);
        renew_holder(holder);
    }
    seat_holder(holder, holder->is_self_placed ? wanted : holder->given);
}

/* Gives up the lock. */
static void admit(pid_t thread, enum rank rank, enum claim claim, pid_t team, bool has_lock) {
    struct holder *holder = has_lock ? add_holder(thread, self.ancestors[0], rank) : NULL;
    if (holder == NULL) {
        if (claim != CLAIM_AS_PLACED) move_thread_to(thread, WHOLE_LIST);
    } else if (claim == CLAIM_AS_PLACED) {
        follow_change(holder, team);
    } else {
        holder->home = holder->given = claim == CLAIM_SLOT ? first_slot_for(holder) : WHOLE_LIST;
        seat_holder(holder, holder->home);
    }
    if (has_lock) ledger_unlock(ledger);
}

void claim_for_process(pid_t process, pid_t parent, enum rank rank, enum claim claim, bool forked) {
    placed_process = process;
    self.forked = forked;
    self.ancestor_count = 0;
    const bool has_lock = ledger_lock(ledger);
    if (has_lock) {
        drop_process(process);
        drop_ended_processes();
        for (pid_t next = parent; next != 0 && self.ancestor_count < MOST_ANCESTORS; next = parent_of(next))
            self.ancestors[self.ancestor_count++] = next;
    }
    admit(process, rank, claim, 0, has_lock);
}

void claim_for_thread(pid_t thread, enum rank rank, enum claim claim) {
    admit(thread, rank, claim, 0, ledger_lock(ledger));
}

void claim_for_place(pid_t thread, pid_t team) {
    admit(thread, RANK_TEAM, CLAIM_AS_PLACED, team, ledger_lock(ledger));
}

/* With the lock, unless it is NULL. */
static struct holder *lock_holder(pid_t thread) {
    if (!ledger_lock(ledger)) return NULL;
    struct holder *holder = find_holder(thread);
    if (holder == NULL) ledger_unlock(ledger);
    return holder;
}

void release_thread(pid_t thread) {
    struct holder *holder = lock_holder(thread);
    if (holder == NULL) return;
    drop_holder(holder);
    ledger_unlock(ledger);
}

void release_process(void) {
    if (!ledger_lock(ledger)) return;
    drop_process(placed_process);
    ledger_unlock(ledger);
}

void evict_threads(void) {
    if (!ledger_lock(ledger)) return;
    FOR_EACH_HOLDER(holder) {
        if (holder->process != placed_process || is_main(holder) || holder->rank == RANK_TEAM) continue;
        holder->home = holder->given = WHOLE_LIST;
        if (!holder->is_self_placed && holder->slot != WHOLE_LIST) seat_holder(holder, WHOLE_LIST);
    }
    ledger_unlock(ledger);
}

void set_away(pid_t thread, bool is_away) {
    const int saved_errno = errno;
    /* As after vfork(), there may be no holder. */
    struct holder *holder = lock_holder(thread);
    if (holder == NULL) {
        move_thread_to(thread, WHOLE_LIST);
    } else {
        holder->is_away = is_away;
        seat_holder(holder, holder->slot);
        ledger_unlock(ledger);
    }
    errno = saved_errno;
}

int change_affinity(pid_t thread, size_t size, const cpu_set_t *mask, pid_t team) {
    const int errno_before = errno;
    struct holder *holder = lock_holder(thread);
    const int status = mask != NULL ? NEXT(sched_setaffinity)(thread, size, mask) : 0;
    const int errno_after = status == 0 ? errno_before : errno;
    if (holder != NULL) {
        if (status == 0) follow_change(holder, team);
        ledger_unlock(ledger);
    }
    errno = errno_after;
    return status;
}

bool is_pinned_to(pid_t thread, size_t size, const cpu_set_t *mask) {
    const int cpu = only_cpu_of(size, mask);
    const struct holder *holder = cpu >= 0 ? find_holder(thread) : NULL;
    return holder != NULL && holder->pinned_cpu == cpu;
}
