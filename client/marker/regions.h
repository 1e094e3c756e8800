/* A recorder's regions, found by name. */
#pragma once

#include "client/marker/memory.h"

#pragma GCC visibility push(hidden)

struct region {
    /* An address at which the name is certain to stand for good: a string literal, or else the copy below. */
    const char *fixed_name;
    struct marker_cell *cell; /* of the current group */
    struct region *below;     /* the next open region outwards; after the stop, as it was */
    uint64_t inner_ticks;
    uint64_t log_due;     /* the ticks from which a stop may be news for the log */
    bool start_has_times; /* else they are the recorder's latest */
    bool has_tried_sockets;
    uint32_t extra_starts;
    uint64_t calls_due;       /* the same for its list of calls alone */
    struct marker_grid *grid; /* or NULL */
    uint64_t grid_mask;       /* of the ticks within one step of it */
    char *name;               /* a word on either side of it can be read */
    size_t name_bits;         /* with its terminator */
    struct marker_region *record;
    struct region *next_in_bucket;
    uint64_t hash;
    struct marker_sums start; /* its slots follow */
};

enum { RECENT_NAMES = 2048 };

struct region_table {
    struct region **buckets;
    size_t bucket_count; /* a power of two, or 0 */
    size_t count;
    struct region *recent[RECENT_NAMES]; /* by the address of the name; only a guess */
};

static inline struct region **recent_place(struct region_table *table, const char *name) {
    const uintptr_t address = (uintptr_t)name;
    return &table->recent[(address ^ address >> 11) % RECENT_NAMES];
}

/* Far fewer instructions than a call of strcmp(). Of the caller's text it reads aligned words, and the
 * next only if the text goes on, so it enters no page or tagged block that the text does not. */
__attribute__((no_sanitize("address", "thread"))) static inline bool has_name(const struct region *region,
                                                                              const char *name) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    typedef uint64_t __attribute__((may_alias, aligned(1))) word;
    const size_t lead = (uintptr_t)name % sizeof(word);
    const word *theirs = (const word *)(name - lead), *ours = (const word *)(region->name - lead);
    uint64_t difference = (*theirs ^ *ours) >> 8 * lead << 8 * lead;
    size_t end_bit = 8 * lead + region->name_bits;
    for (; __builtin_expect(end_bit > 64, 0); end_bit -= 64) {
        if (difference != 0) return false;
        difference = *++theirs ^ *++ours;
    }
    return difference << -end_bit % 64 == 0;
#else
    return __builtin_strcmp(region->name, name) == 0;
#endif
}

static inline struct marker_cell *cell_of(const struct region *region, uint32_t group) {
    return (struct marker_cell *)((char *)region->record + marker_cell_offset(hwm_header->shape, group));
}

static inline struct marker_log *log_of(const struct region *region) {
    return hwm_at(marker_log_offset(region->record));
}

/* Finds the program's string literals. Call it once, before any other. */
void hwm_find_literals(void);
/* NULL if there is none. */
struct region *hwm_find_region(struct region_table *table, const char *name);
/* Adds one that is not there yet. Returns 0 or a negative errno value. */
int hwm_add_region(struct region_table *table, struct marker_thread *thread, uint32_t group, const char *name,
                   struct region **added);
/* A region outside the table, which the launcher does not see. Free it with free(). */
struct region *hwm_scratch_region(void);
/* Calls come in the order of time. Returns 0. */
int hwm_log_call(struct region *region, uint64_t start_ticks, uint64_t stop_ticks);
void hwm_clear_log(struct region *region);
void hwm_select_cells(struct region_table *table, uint32_t group);
void hwm_free_regions(struct region_table *table);

#pragma GCC visibility pop
