#include "client/pin/holders.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/reports.h"
#include "client/pin/thread_file.h"

struct ledger *ledger;
pid_t placed_process;

static const uint64_t SECOND_NS = 1000000000;

struct holder *find_holder(pid_t thread) {
    FOR_EACH_HOLDER(holder) {
        if (holder->thread == thread && holder->process == placed_process) return holder;
    }
    return NULL;
}

void renew_holder(struct holder *holder) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    holder->since_ns = (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

struct holder *add_holder(pid_t thread, pid_t parent, enum rank rank) {
    struct holder *holder = ledger->holders;
    while (holder < ledger->holders + ledger->holder_end && holder->rank != RANK_NONE) ++holder;
    if (holder == ledger->holders + LEDGER_HOLDERS) return NULL;
    *holder = (struct holder){rank,
                              placed_process,
                              parent,
                              thread,
                              .home = WHOLE_LIST,
                              .given = WHOLE_LIST,
                              .slot = WHOLE_LIST,
                              .pinned_cpu = -1};
    renew_holder(holder);
    if (holder == ledger->holders + ledger->holder_end) ++ledger->holder_end;
    return holder;
}

static void erase(struct holder *holder) {
    holder->rank = RANK_NONE;
    while (ledger->holder_end > 0 && ledger->holders[ledger->holder_end - 1].rank == RANK_NONE)
        --ledger->holder_end;
}

/* The id of a process that was killed may be a stranger's by now, who then started after the claim. */
static bool still_runs(const struct holder *holder) {
    if (holder->process == placed_process) return true;
    if (!can_signal_thread(holder->process, holder->thread) && errno == ESRCH) return false;
    if (holder->process == getppid()) return true;
    char text[512];
    if (!read_thread_file(holder->process, holder->thread, "stat", text, sizeof text)) return true;
    const char *field = strrchr(text, ')');
    if (field == NULL || field[1] == '\0' || field[2] == 'Z') return false;
    enum { NAME_FIELD = 2, START_FIELD = 22 }; /* as proc(5) counts */
    for (int i = NAME_FIELD; i < START_FIELD && field != NULL; ++i) field = strchr(field + 1, ' ');
    const uint64_t tick_ns = SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK);
    return field != NULL && strtoull(field, NULL, 10) * tick_ns <= holder->since_ns;
}

static void note_displacement(struct holder *holder) {
    const bool is_displaced =
        holder->slot != WHOLE_LIST && !holder->is_pinned && !holder->is_away && !holder->is_self_placed;
    if (is_displaced == holder->is_displaced) return;
    holder->is_displaced = is_displaced;
    report_displacement(holder);
}

static bool set_pinned(struct holder *holder, bool is_pinned) {
    /* First, as its thread reads this without the lock. */
    if (is_pinned) holder->pinned_cpu = plan.cpus[holder->slot];
    if (!move_thread_to(holder->thread, is_pinned ? holder->slot : WHOLE_LIST)) return false;
    holder->is_pinned = is_pinned;
    note_displacement(holder);
    return true;
}

/* Takes it out of its slot if it has ended, or was moved unseen, as by `taskset -p`. */
static bool is_as_left(struct holder *holder) {
    DECLARE_MASK(mask);
    if (!still_runs(holder) || NEXT(sched_getaffinity)(holder->thread, plan.mask_size, mask) != 0) {
        erase(holder);
        return false;
    }
    if (is_mask_of(holder->is_pinned ? holder->slot : WHOLE_LIST, plan.mask_size, mask)) return true;
    holder->slot = WHOLE_LIST;
    holder->pinned_cpu = -1;
    holder->is_pinned = false;
    holder->is_self_placed = true;
    return false;
}

static bool goes_before(const struct holder *one, const struct holder *other) {
    if (one->is_self_placed != other->is_self_placed) return one->is_self_placed;
    return one->rank != other->rank ? one->rank > other->rank : one->since_ns > other->since_ns;
}

static bool is_of_team(const struct holder *holder, pid_t team) {
    return holder->team == team || holder->thread == team;
}

/* The first thread of its team, or 0 unless that has several. LLVM's runtime need not bind the first. */
static pid_t team_of_several(const struct holder *member) {
    if (member->is_self_placed) return 0;
    if (member->team != 0 && member->team != member->thread) return member->team;
    FOR_EACH_HOLDER(holder) {
        if (holder != member && holder->team == member->thread) return member->thread;
    }
    return 0;
}

/* Two teams both wait at barriers. A pinned thread would then wait for its CPU while another one idles, and
 * hold up its whole team. So a team is pinned nowhere if it meets another in any slot, or has been crowded
 * into one from two places. */
static bool is_contested(const struct holder *member) {
    const pid_t own = team_of_several(member);
    if (own == 0) return false;
    const struct holder *mates[plan.slot_count];
    memset(mates, 0, sizeof mates);
    FOR_EACH_HOLDER(holder) {
        if (holder->slot == WHOLE_LIST || holder->team != own || holder->is_self_placed) continue;
        if (mates[holder->slot] != NULL && mates[holder->slot]->place != holder->place) return true;
        mates[holder->slot] = holder;
    }
    const struct holder *first = find_holder(own);
    if (first != NULL && first->slot != WHOLE_LIST) mates[first->slot] = first;
    FOR_EACH_HOLDER(holder) {
        if (holder->slot == WHOLE_LIST || mates[holder->slot] == NULL || is_of_team(holder, own)) continue;
        if (!holder->is_away && holder->process != member->parent && team_of_several(holder) != 0)
            return true;
    }
    return false;
}

/* NULL if nobody is to be pinned there. */
static struct holder *owner_of(int slot) {
    struct holder *owner = NULL;
    FOR_EACH_HOLDER(holder) {
        if (holder->slot == slot && !holder->is_away && (owner == NULL || goes_before(holder, owner)))
            owner = holder;
    }
    return owner != NULL && is_contested(owner) ? NULL : owner;
}

/* The affinity of a newcomer is not known, and not looked at. */
static void settle(int slot, const struct holder *newcomer) {
    if (slot == WHOLE_LIST) return;
    struct holder *owner = owner_of(slot);
    while (owner != NULL && owner != newcomer && !owner->is_self_placed && !owner->is_pinned &&
           !is_as_left(owner))
        owner = owner_of(slot);
    FOR_EACH_HOLDER(holder) {
        /* One that has become another user's can't be moved, and so stays the only one. */
        if (holder->slot == slot && holder != owner && holder->is_pinned && is_as_left(holder) &&
            !set_pinned(holder, false))
            return;
    }
    if (owner != NULL && !owner->is_self_placed && !owner->is_pinned) set_pinned(owner, true);
}

static void settle_team(pid_t team) {
    if (team == 0) return;
    int contested = -1;
    FOR_EACH_HOLDER(holder) {
        if (!is_of_team(holder, team) || holder->is_self_placed) continue;
        if (contested < 0) contested = is_contested(holder);
        if (holder->is_pinned == contested) settle(holder->slot, NULL);
    }
}

/* Who comes to a slot or leaves it can start or end a contest, which reaches the teams' other slots. */
static void settle_teams_in(int slot, pid_t team) {
    settle_team(team);
    FOR_EACH_HOLDER(holder) {
        if (slot != WHOLE_LIST && holder->slot == slot && holder->team != team) settle_team(holder->team);
    }
}

void seat_holder(struct holder *holder, int slot) {
    const int left = holder->slot;
    holder->slot = slot;
    holder->is_pinned = false;
    settle(slot, holder);
    if (!holder->is_pinned && !holder->is_self_placed) set_pinned(holder, false);
    note_displacement(holder);
    if (left != slot) {
        settle(left, NULL);
        settle_teams_in(left, 0);
    }
    settle_teams_in(slot, holder->team);
    /* Only now may that one have a team of several. */
    const struct holder *first = holder->team != 0 ? find_holder(holder->team) : NULL;
    if (first != NULL && first->slot != slot) settle_teams_in(first->slot, holder->team);
}

void drop_holder(struct holder *holder) {
    erase(holder);
    settle(holder->slot, NULL);
    settle_teams_in(holder->slot, holder->is_away ? 0 : holder->team);
}

void drop_process(pid_t process) {
    /* Or each would be pinned in turn, just before it goes too. */
    FOR_EACH_HOLDER(holder) {
        if (holder->process != process) continue;
        holder->is_away = true;
        holder->is_pinned = false;
    }
    FOR_EACH_HOLDER(holder) {
        if (holder->process == process) drop_holder(holder);
    }
}

void drop_ended_processes(void) {
    FOR_EACH_HOLDER(holder) {
        if (holder->thread == holder->process && kill(holder->process, 0) != 0 && errno == ESRCH)
            drop_process(holder->process);
    }
}
