/* Keeps the regions of one thread, or those that cover all threads of the process. */
#pragma once

#include "client/marker/regions.h"
#include "client/marker/source.h"

#pragma GCC visibility push(hidden)

#define INLINE static inline __attribute__((always_inline))

struct recorder {
    /* While *guard and *alarm_head have these values, the counters' registers give all counts, and no time
     * needs updating. With an alarm, plain_value is one that the guard can't have; else it is guard_value. */
    const volatile uint32_t *guard;
    uint32_t plain_value;
    uint32_t guard_value;
    const struct counter *counters;
    const struct counter *counters_end;
    struct marker_sums *latest;
    struct region *top; /* the open region that was started last, or the root */

    const volatile __u64 *alarm_head;
    __u64 alarm_head_value;
    uint64_t quiet_pairs; /* since the latest start that had to read */

    uint32_t group;
    bool is_changing_group;
    struct source *source;  /* the current group's; NULL before the first */
    struct source *sources; /* one for each group */
    struct marker_thread *thread;
    struct recorder *previous; /* in the process's list */
    struct recorder *next;
    struct recorder **holders[2]; /* its thread's variables that point to it */
    struct region_table regions;
    struct region root;
};

INLINE bool is_plain(const struct recorder *recorder) {
    return *recorder->guard == recorder->plain_value;
}

INLINE bool is_quiet(const struct recorder *recorder) {
    return ((*recorder->guard ^ recorder->guard_value) |
            (*recorder->alarm_head ^ recorder->alarm_head_value)) == 0;
}

/* Until the next reading. */
INLINE void distrust_guard(struct recorder *recorder) {
    static const uint32_t never_equal = 1;
    recorder->guard = &never_equal;
    recorder->guard_value = recorder->plain_value = 0;
}

/* tid is 0 for all threads. NULL if there is no room. Then comes hwm_select_group(). */
struct recorder *hwm_new_recorder(pid_t tid);
void hwm_free_recorder(struct recorder *recorder, bool is_forked_child);
/* Open regions go on in the new group; the change itself counts in neither. */
void hwm_select_group(struct recorder *recorder, uint32_t group);
/* In the child of a fork. */
void hwm_forget_costs(void);

/* Starts and stops in every case. marker.c has the common case inline, and continues with the next two. */
int hwm_start(struct recorder *recorder, struct region *region);
int hwm_stop(struct recorder *recorder, const char *name);
int hwm_take_start_reading(struct recorder *recorder);
int hwm_finish_stop(struct recorder *recorder, struct region *region, uint64_t ticks);

/* Brings the latest sums up to this moment. */
void hwm_read_now(struct recorder *recorder);
/* Brings the latest shared counts up to date, if this thread reads them for the region. */
void hwm_read_shared_for(struct recorder *recorder, struct region *region);
/* Adds all from its start until the latest sums to its cell, as one call. If it is the top region, the next
 * becomes that. */
void hwm_commit(struct recorder *recorder, struct region *region);
/* Makes the latest sums its start. */
void hwm_restart(struct recorder *recorder, struct region *region);

static inline void count_call(struct region *region, struct marker_cell *cell, uint64_t ticks) {
    cell->is_open = 0;
    cell->calls += 1;
    cell->inner_ticks += region->inner_ticks;
    region->inner_ticks = 0;
    region->below->inner_ticks += ticks;
}

#pragma GCC visibility pop
