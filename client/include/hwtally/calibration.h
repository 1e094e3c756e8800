/* What `hwtally calibrate` has measured of this node, for programs that tune themselves.
 *
 * Failures are reported as <hwtally/error.h> says: -ENOENT if there is no such calibration, if it is stale,
 * or if it lacks what is asked for. Free records with hwtally_result_free(). Later releases may add fields at
 * their ends. proto/hwtally/v1/calibration.proto tells more.
 */
#ifndef HWTALLY_CALIBRATION_H
#define HWTALLY_CALIBRATION_H

#include <stdbool.h>

#include "hwtally/client.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hwtally_measured_cache {
    int level;
    uint64_t size_bytes;    /* from timing alone, and only a guess unless is_sure; build on best_bytes */
    uint64_t nominal_bytes; /* hwloc's; 0 if unknown */
    double latency_ns;
    double confidence; /* about the least share of such sizes that is right; 0 in calibrations of 0.1.0 */
    bool is_sure;
    uint64_t best_bytes;
    const char *best_source; /* "measured" if that is sure; else "hwloc"; or "estimate", if hwloc has none */
} hwtally_measured_cache;

typedef struct hwtally_calibration {
    uint64_t id;
    uint32_t uid;
    bool is_reference;
    bool is_stale;
    bool is_trusted; /* false if the node was too busy, or a passing lease changed its CPUs */
    const char *created;
    size_t cache_count;
    const hwtally_measured_cache *const *caches;
    uint64_t line_bytes; /* 0 if unknown, as for the next */
    double memory_latency_ns;
    const char *json; /* all of it, as hwtally.v1.Calibration in protobuf's JSON mapping */
} hwtally_calibration;

typedef struct hwtally_calibrations {
    size_t count;
    const hwtally_calibration *const *items; /* the newest first */
} hwtally_calibrations;

/* Flags. Without the first two, the id 0 means the best calibration: the newest trusted one of your own and
 * the node's references, or else the newest, but never a stale one. */
enum {
    HWTALLY_CALIBRATION_REFERENCE = 1, /* get the best reference; store as a reference, if you may */
    HWTALLY_CALIBRATION_LATEST = 2,    /* get the newest, and a stale one if there is no other */
    HWTALLY_CALIBRATION_CURVES = 4     /* get the raw curves too */
};

/* These two use the best calibration. Each call asks the daemon, so keep the answer.
 *
 * The first gives best_bytes: hwloc's size where the measured one is unsure. The record tells which it is. */
HWTALLY_API int hwtally_cache_size(hwtally_client *client, int level, uint64_t *bytes);
/* One way. transport_name is "shared_memory" or NULL, "mpi", or "mpi_across_nodes", which ignores the CPUs.
 */
HWTALLY_API int hwtally_message_cost(hwtally_client *client, const char *transport_name, int from_cpu,
                                     int to_cpu, uint64_t bytes, double *seconds);

HWTALLY_API int hwtally_get_calibration(hwtally_client *client, uint64_t id, unsigned flags,
                                        const hwtally_calibration **calibration);
HWTALLY_API int hwtally_list_calibrations(hwtally_client *client, const hwtally_calibrations **calibrations);
/* json is as in hwtally_calibration. */
HWTALLY_API int hwtally_store_calibration(hwtally_client *client, const char *json, unsigned flags,
                                          uint64_t *id);
HWTALLY_API int hwtally_delete_calibration(hwtally_client *client, uint64_t id);
/* For admins: the outcome of a comparison with the reference, which hwtally_get_health() then gives. */
HWTALLY_API int hwtally_store_check(hwtally_client *client, int has_passed, double performance);

#ifdef __cplusplus
}
#endif

#endif
