/* The memory in which marked programs keep their totals, and from which `hwtally stat -m` reads them.
 *
 * It is a System V segment that is marked for removal at once: it needs no file and no descriptor, can be
 * found again after exec, and outlasts a crash. Records are appended, never moved, and written by one thread
 * alone. The reader trusts none of it. Programs link the library statically too, so a format must stay
 * readable.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Holds "SEGMENT:KEY", both hexadecimal. */
#define MARKER_MEMORY_VARIABLE "HWTALLY_MARKER_MEMORY"

enum {
    MARKER_FORMAT = 1,
    MARKER_MEMORY_SIZE = 256 << 20, /* only the pages that are used take memory */
    MARKER_ALIGNMENT = 128,         /* no two threads share a cache line, nor a prefetched pair */
    MARKER_COST_PAIRS = 8,
    MARKER_LOGGED_CALLS = 14,
    MARKER_GRID_POINTS = 4096,
    MARKER_MOST_EVENTS = 256,
    MARKER_SLOT_NONE = 0xffff,
    MARKER_SLOT_CPU_TIME = 0xfffe /* task-clock, taken from the times of slot 0, which need no system call */
};

/* Bytes from the header's start; 0 for none. */
typedef uint32_t marker_offset;

/* Where an event comes from if perf_event is denied. */
enum marker_account {
    MARKER_UNACCOUNTED,
    MARKER_CPU_NS,
    MARKER_FAULTS,
    MARKER_MINOR_FAULTS,
    MARKER_MAJOR_FAULTS,
    MARKER_SWITCHES
};

enum marker_misuse_kind {
    MARKER_NOT_OPEN,
    MARKER_ALREADY_OPEN,
    MARKER_BAD_NAME,
    MARKER_NO_ROOM,
    MARKER_NO_FILE,
    MARKER_MISUSE_KINDS
};

enum marker_sharing {
    MARKER_OWN,
    MARKER_SHARED,
    MARKER_SHARED_ENERGY,
    /* The thread's own, on some kinds of core. The next slot's count is the time that it may have missed. */
    MARKER_OWN_ON_SOME_CORES
};

struct marker_event {
    marker_offset name;
    uint32_t account;
    double scale;
};

struct marker_group {
    uint32_t event_count;
    marker_offset events;
};

/* What the sizes of the records follow from. */
struct marker_shape {
    uint32_t group_count;
    uint32_t most_events; /* one that is on some cores counts twice */
};

struct marker_misuse {
    uint64_t count;
    char first_name[64];
};

struct marker_header {
    uint64_t key; /* the kernel reuses the ids of segments */
    uint32_t format;
    uint32_t uses_cycle_clock; /* else ticks are nanoseconds */
    uint64_t first_ticks;
    uint64_t first_ns; /* the same moment */
    uint64_t token;    /* names the session on the side socket */
    char socket[112];  /* empty if perf_event is denied */
    struct marker_shape shape;
    marker_offset groups;

    /* The group whose turn it is. Read at each start, so it is apart from what changes more often. */
    uint32_t turn __attribute__((aligned(MARKER_ALIGNMENT)));

    uint32_t used __attribute__((aligned(MARKER_ALIGNMENT)));
    uint32_t processes; /* that have loaded the library */
    marker_offset latest_thread;
    struct marker_misuse misuses[MARKER_MISUSE_KINDS];
    uint32_t has_chosen_groups; /* the program has moved on to a group itself */
    marker_offset
        definitions; /* a text for each group, one after the other, with its formulas; for liblikwid */
};

/* One event's count, or a difference or sum of such. */
struct marker_slot {
    uint64_t raw;
    uint64_t running_ns;
    uint64_t missed_ns;
};

/* Followed by most_events slots. Their times are brought up to date only when the kernel has touched the
 * counters. For the remaining ticks - dated_ticks, the thread ran and was counted without a break. */
struct marker_sums {
    uint64_t ticks;
    uint64_t dated_ticks;
};

/* A region's totals for one thread and group. Its slots are followed by a marker_work. */
struct marker_cell {
    uint32_t is_open;
    uint32_t lacks_counts; /* the counters were lost before its last call */
    uint64_t calls;
    uint64_t inner_ticks; /* while a region that was started later was open */
    struct marker_sums sums;
};

/* What the program has declared. */
struct marker_work {
    double dp_flops;
    double sp_flops;
    double bytes;
};

struct marker_call {
    uint64_t start_ticks;
    uint64_t stop_ticks;
};

/* When a thread was in a region, in any group. Once the calls are too many, it keeps the first to start in
 * each period of 2^shift ticks. So threads that work side by side keep the same ones. */
struct marker_log {
    uint64_t latest_ticks; /* of a stop; behind by at most a 64th of the time since the first start */
    uint64_t splits;       /* of calls, at a change of group */
    uint32_t count;
    uint32_t shift;
    struct marker_call calls[MARKER_LOGGED_CALLS];
    marker_offset grid; /* from the first call that is too many */
};

/* Whether the thread was inside at each multiple of 2^shift ticks, the first being first << shift. All
 * threads look at the same moments, so these tell how much their calls overlap. */
struct marker_grid {
    uint64_t first;
    uint64_t shift;
    uint64_t bits[MARKER_GRID_POINTS / 64];
};

/* Followed by a cell for each group, then the name. Offsets ascend in the order of first use. */
struct marker_region {
    marker_offset previous; /* of the same thread */
    marker_offset parent;   /* the innermost open region at its first start */
    uint32_t has_other_parents;
    uint32_t name_length;
    uint32_t has_sockets; /* else this thread's shared counts in it mean nothing */
    uint32_t unused;      /* by the library of 0.1.0; see marker_log_offset() */
};

/* A thread's counters of one group. Followed by three sums (latest, origin, cost), then each event's slot. */
struct marker_track {
    uint32_t sequence; /* odd while the origin changes */
    uint32_t is_used;
    uint32_t is_in_total; /* it has all the group's counters, and no other track counts the same */
    uint32_t has_cost;
    uint64_t sockets; /* a bit for each on which its shared events count */
    uint64_t energy_period_ns;
    uint8_t sharing[MARKER_MOST_EVENTS]; /* of each event */
    char failure[240];                   /* why events have no slot, or their counts were lost */
};

/* A thread, or for regions of all threads a process. Followed by a track for each group. */
struct marker_thread {
    marker_offset previous;
    marker_offset latest_region;
    int32_t pid;
    int32_t tid; /* 0 for a process */
    int32_t cpu; /* if it is pinned to one; else -1 */
    uint32_t unused;
};

enum marker_track_sums {
    MARKER_LATEST, /* at the latest marker call */
    MARKER_ORIGIN, /* latest minus this is what the group has counted in its turns */
    MARKER_COST    /* of MARKER_COST_PAIRS empty pairs */
};

static inline size_t marker_sums_size(struct marker_shape shape) {
    return sizeof(struct marker_sums) + shape.most_events * sizeof(struct marker_slot);
}

static inline struct marker_slot *marker_slots(const struct marker_sums *sums) {
    return (struct marker_slot *)(sums + 1);
}

/* With the group count, this is the offset of the name. */
static inline size_t marker_cell_offset(struct marker_shape shape, size_t group) {
    return sizeof(struct marker_region) + group * (offsetof(struct marker_cell, sums) +
                                                   marker_sums_size(shape) + sizeof(struct marker_work));
}

/* 0 if the region has no log. The field keeps the name under which the format was released. */
static inline marker_offset marker_log_offset(const struct marker_region *region) {
    return region->unused;
}

static inline struct marker_work *marker_work_of(const struct marker_cell *cell, struct marker_shape shape) {
    return (struct marker_work *)((char *)&cell->sums + marker_sums_size(shape));
}

/* With the group count, this is the size of the whole record. */
static inline size_t marker_track_offset(struct marker_shape shape, size_t group) {
    const size_t slot_numbers = ((size_t)shape.most_events + 3) / 4 * 4 * sizeof(uint16_t);
    return sizeof(struct marker_thread) +
           group * (sizeof(struct marker_track) + 3 * marker_sums_size(shape) + slot_numbers);
}

static inline struct marker_sums *marker_sums_of(const struct marker_track *track, struct marker_shape shape,
                                                 size_t which) {
    return (struct marker_sums *)((char *)(track + 1) + which * marker_sums_size(shape));
}

static inline uint16_t *marker_slot_numbers(const struct marker_track *track, struct marker_shape shape) {
    return (uint16_t *)marker_sums_of(track, shape, MARKER_COST + 1);
}

/* sum += later - earlier */
static inline void marker_add_span(struct marker_sums *sum, const struct marker_sums *earlier,
                                   const struct marker_sums *later, size_t slots) {
    sum->ticks += later->ticks - earlier->ticks;
    sum->dated_ticks += later->dated_ticks - earlier->dated_ticks;
    for (size_t i = 0; i < slots; ++i) {
        marker_slots(sum)[i].raw += marker_slots(later)[i].raw - marker_slots(earlier)[i].raw;
        marker_slots(sum)[i].running_ns +=
            marker_slots(later)[i].running_ns - marker_slots(earlier)[i].running_ns;
        marker_slots(sum)[i].missed_ns +=
            marker_slots(later)[i].missed_ns - marker_slots(earlier)[i].missed_ns;
    }
}

/* An event's count with its times made whole. slot is not MARKER_SLOT_NONE. */
static inline struct marker_slot marker_count(const struct marker_sums *sums, size_t slot,
                                              double ns_per_tick) {
    struct marker_slot count = marker_slots(sums)[slot == MARKER_SLOT_CPU_TIME ? 0 : slot];
    const double running_ns =
        (double)(int64_t)count.running_ns + (double)(int64_t)(sums->ticks - sums->dated_ticks) * ns_per_tick;
    count.running_ns = running_ns > 0 && running_ns < 1e18 ? (uint64_t)running_ns : 0;
    if (slot == MARKER_SLOT_CPU_TIME) {
        count.raw = count.running_ns += count.missed_ns;
        count.missed_ns = 0;
    }
    return count;
}

static inline int marker_is_shared(const struct marker_track *track, size_t event) {
    return track->sharing[event] == MARKER_SHARED || track->sharing[event] == MARKER_SHARED_ENERGY;
}

/* What an event missed on other kinds of core can't be told from what it counted. */
static inline int marker_has_missed_cores(const struct marker_track *track, struct marker_shape shape,
                                          const struct marker_sums *sums, size_t event, size_t slot) {
    return track->sharing[event] == MARKER_OWN_ON_SOME_CORES && slot + 1 < shape.most_events &&
           marker_slots(sums)[slot + 1].raw > marker_slots(sums)[slot].running_ns / 1000;
}

/* Energy moves only at the ticks of the daemon's timer, so in shorter calls it is mostly that of other code.
 */
static inline int marker_resolves_energy(const struct marker_track *track, uint64_t calls, double ns) {
    return ns >= (double)calls * (double)track->energy_period_ns;
}
