/* hwloc, loaded on first use. Linking it would add three libraries to the start of every command and of
 * every program that uses libhwtally, though most never ask for the topology. hwloc's inline helpers call
 * the library directly, so they can't be used.
 */
#pragma once

#include <hwloc.h>

#include "common/topology/problem.h"

// clang-format off
#define HWLOC_CALLS(X) \
    X(topology_init) X(topology_load) X(topology_destroy) X(topology_set_flags) X(topology_set_xmlbuffer) \
    X(topology_set_synthetic) X(topology_set_type_filter) X(topology_set_icache_types_filter) \
    X(topology_is_thissystem) X(topology_get_allowed_cpuset) X(topology_get_allowed_nodeset) \
    X(get_type_depth) X(get_obj_by_depth) X(bitmap_isset) X(bitmap_next) X(bitmap_weight) \
    X(cpukinds_get_nr) X(cpukinds_get_info) X(bitmap_alloc) X(bitmap_free) X(distances_get_by_depth) \
    X(distances_release)
// clang-format on

struct hwloc_calls {
#define DECLARE(name) __typeof__(hwloc_##name) *name;  // NOLINT(bugprone-macro-parentheses)
    HWLOC_CALLS(DECLARE)
#undef DECLARE
};

/* Usable once load_hwloc() has succeeded. */
extern struct hwloc_calls hwloc;

int load_hwloc(struct problem *problem);
