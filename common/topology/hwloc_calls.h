/* hwloc, loaded on first use. Linking it would add three libraries to the start of every command and of
 * every program that uses libhwtally, though most never ask for the topology. hwloc's inline helpers call
 * the library directly, so they can't be used.
 */
#pragma once

#include <hwloc.h>

#include "common/topology/problem.h"

#if HWLOC_API_VERSION < 0x20100 || HWLOC_API_VERSION >= 0x30000
#error "hwtally needs hwloc 2.2 or a later 2.x"
#endif

// clang-format off
#define HWLOC_CALLS(X) \
    X(topology_init) X(topology_load) X(topology_destroy) X(topology_set_flags) X(topology_set_xmlbuffer) \
    X(topology_set_synthetic) X(topology_set_type_filter) X(topology_set_icache_types_filter) \
    X(topology_is_thissystem) X(topology_get_allowed_cpuset) X(topology_get_allowed_nodeset) \
    X(get_type_depth) X(get_obj_by_depth) X(bitmap_isset) X(bitmap_next) X(bitmap_weight) \
    X(bitmap_alloc) X(bitmap_free) X(distances_get_by_depth) X(distances_release)
// clang-format on

struct hwloc_calls {
#define DECLARE(name) __typeof__(hwloc_##name) *name;  // NOLINT(bugprone-macro-parentheses)
    HWLOC_CALLS(DECLARE)
#undef DECLARE
    /* Null before hwloc 2.4, which knows no kinds of cores. */
    int (*cpukinds_get_nr)(hwloc_topology_t tree, unsigned long flags);
    int (*cpukinds_get_info)(hwloc_topology_t tree, unsigned kind, hwloc_bitmap_t cpus, int *efficiency,
                             unsigned *count, struct hwloc_info_s **infos, unsigned long flags);
};

/* HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING, of hwloc 2.5. */
#define TOPOLOGY_KEEPS_BINDING (1UL << 6)

/* Usable once load_hwloc() has succeeded. */
extern struct hwloc_calls hwloc;

int load_hwloc(struct problem *problem);
