/* What liblikwid needs of the markers beyond their public calls. */
#pragma once

#include "hwtally/marker.h"

/* For a program without a launcher: address is that of a memory as the launcher's. 1 if markers are active.
 */
HWTALLY_MARKER_API int hwtally_marker_attach_(const char *address);
/* Undoes that, and closes all counters. No other thread may be in a marker call. */
HWTALLY_MARKER_API void hwtally_marker_detach_(void);

/* The rest are only for where markers are active. */

/* The group that the calling thread counts. */
HWTALLY_MARKER_API int hwtally_marker_group_(void);
/* Both give NULL past the last. */
HWTALLY_MARKER_API const char *hwtally_marker_definition_(uint32_t group);
HWTALLY_MARKER_API const char *hwtally_marker_event_of_(uint32_t group, size_t event);

/* A region's finished calls on one thread and under one group. */
struct hwm_totals {
    const char *name; /* lasts while markers are active */
    int group;
    int tid;
    int cpu; /* -1 unless the thread is pinned */
    uint64_t calls;
    double seconds;
    int event_count;
    const double *values; /* as hwtally_marker_read() gives them */
};
/* For all of this process. */
HWTALLY_MARKER_API void hwtally_marker_visit_(void (*visit)(const struct hwm_totals *, void *),
                                              void *context);
