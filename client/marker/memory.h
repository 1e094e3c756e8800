/* This process's end of the memory that it shares with the launcher.
 *
 * Here and in the other headers, hwm_ keeps the static library's names apart from the program's.
 */
#pragma once

#include <stdbool.h>

#include "proto/marker_clock.h"

#pragma GCC visibility push(hidden)

/* NULL unless attached. */
extern struct marker_header *hwm_header;

/* The address is as in MARKER_MEMORY_VARIABLE. False if it is NULL, or leads to no such memory. */
bool hwm_attach(const char *address);
void hwm_detach(void);
/* Zeroed. NULL if the memory is full. */
void *hwm_allocate(size_t size);
/* Puts a finished record at the head of a list that the launcher walks. */
void hwm_publish(marker_offset *latest, marker_offset *previous, const void *record);
/* Tells the launcher, and returns the negative errno value for the caller. */
int hwm_misuse(enum marker_misuse_kind kind, const char *name);

static inline marker_offset hwm_offset_of(const void *record) {
    return record == NULL ? 0 : (marker_offset)((const char *)record - (const char *)hwm_header);
}

static inline void *hwm_at(size_t offset) {
    return (char *)hwm_header + offset;
}

static inline const struct marker_group *hwm_group(uint32_t group) {
    return (const struct marker_group *)hwm_at(hwm_header->groups) + group;
}

static inline const struct marker_event *hwm_event(uint32_t group, size_t event) {
    return (const struct marker_event *)hwm_at(hwm_group(group)->events) + event;
}

static inline uint64_t hwm_ticks(void) {
    return hwm_header->uses_cycle_clock ? marker_cycles() : marker_nanoseconds();
}

#pragma GCC visibility pop
