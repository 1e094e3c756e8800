/* What the daemon's answers hold. share/hwtally/proto describes each field, under the same name.
 *
 * Records are read-only and made by the library alone, so later releases may add fields at their ends. No
 * text is NULL unless its comment says so. hwtally_result_free() frees an answer with all that it points to.
 */
#ifndef HWTALLY_RECORDS_H
#define HWTALLY_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hwtally/error.h"

typedef struct hwtally_names {
    size_t count;
    const char *const *items;
} hwtally_names;

typedef struct hwtally_numbers {
    size_t count;
    const uint32_t *items;
} hwtally_numbers;

typedef struct hwtally_node {
    const char *host;
    const char *kernel;
    const char *cpu_name;
    const char *cpu_id;
    hwtally_numbers online_cpus;
    hwtally_names pmus;
    const char *daemon_version;
    uint32_t daemon_pid;
    int daemon_is_private;
    uint32_t caller_uid;
    hwtally_names caller_rights;
    const char *arch;
    int caller_is_outside_jobs;
} hwtally_node;

typedef struct hwtally_ability {
    const char *name;
    const hwtally_error *obstacle; /* NULL if it works */
} hwtally_ability;

typedef struct hwtally_abilities {
    size_t count;
    const hwtally_ability *const *items;
} hwtally_abilities;

typedef struct hwtally_event {
    const char *name;
    hwtally_names variables;
    const char *description;
    const char *pmu;
    uint64_t config;
    uint64_t config1;
    const char *unit;
    double scale;
    const char *mode;
    const hwtally_error *obstacle; /* NULL if it can be counted */
    const char *shared_by;
    hwtally_names shared_cpus; /* of each domain that shares it, like "0-15,32-47" */
    const char *source;
    double most_per_ns;
    int is_never_zero;
    int is_on_some_cores;
} hwtally_event;

typedef struct hwtally_events {
    size_t count;
    const hwtally_event *const *items;
} hwtally_events;

typedef struct hwtally_metric {
    const char *name;
    const char *unit;
    const char *formula;
} hwtally_metric;

typedef struct hwtally_constant {
    const char *name;
    double value;
} hwtally_constant;

typedef struct hwtally_group {
    const char *name;
    const char *summary;
    const char *description;
    const char *origin;
    hwtally_events events;
    size_t metric_count;
    const hwtally_metric *const *metrics;
    size_t constant_count;
    const hwtally_constant *const *constants;
    const hwtally_error *obstacle; /* NULL if at least a part can be counted */
    hwtally_names notes;
} hwtally_group;

typedef struct hwtally_groups {
    size_t count;
    const hwtally_group *const *items;
} hwtally_groups;

typedef struct hwtally_session_status {
    uint64_t id;
    uint32_t uid;
    uint32_t client_pid;
    const char *target;
    uint32_t target_pid;
    hwtally_numbers cpus;
    hwtally_names groups;
    const char *state;
    uint64_t descriptors;
    double age_s;
} hwtally_session_status;

typedef struct hwtally_quota {
    const char *name;
    uint64_t used;
    uint64_t limit;
} hwtally_quota;

typedef struct hwtally_status {
    double uptime_s;
    size_t session_count;
    const hwtally_session_status *const *sessions;
    size_t quota_count;
    const hwtally_quota *const *quotas;
} hwtally_status;

typedef struct hwtally_health {
    hwtally_abilities parts;
    bool store_is_up;
    uint32_t damaged_databases;
    bool has_spool;
    uint64_t spool_backlog;
    uint32_t jobs_with_failed_counters;
    uint64_t checked_unix_ns;
    bool check_has_passed;
    double check_performance;
} hwtally_health;

typedef struct hwtally_power_limit {
    const char *domain;
    const char *name;
    double watts;
    double window_s;
    int is_enabled;
} hwtally_power_limit;

typedef struct hwtally_temperature {
    const char *sensor;
    double celsius;
    double critical_celsius;
    const char *source;
} hwtally_temperature;

typedef struct hwtally_socket {
    uint32_t id;
    hwtally_numbers cpus;
    size_t limit_count;
    const hwtally_power_limit *const *limits;
    size_t temperature_count;
    const hwtally_temperature *const *temperatures;
} hwtally_socket;

typedef struct hwtally_sockets {
    size_t count;
    const hwtally_socket *const *items;
} hwtally_sockets;

typedef struct hwtally_count {
    uint64_t raw;
    uint64_t running_ns;
    uint64_t missed_ns;
    double missed_estimate;
    uint64_t blind_ns;
} hwtally_count;

typedef struct hwtally_value {
    const char *name;
    const char *unit;
    double value;               /* NaN if it was not measured */
    const char *reason;         /* why not; NULL if it was */
    double coverage;            /* the share of the row's time in which it was counted */
    const hwtally_count *count; /* NULL for a metric, and for an event that had no counter */
    const char *shared_by;
    const char *reason_code;
} hwtally_value;

typedef struct hwtally_row {
    int cpu; /* -1 in a total */
    uint64_t time_ns;
    size_t event_count;
    const hwtally_value *const *events;
    size_t metric_count;
    const hwtally_value *const *metrics;
} hwtally_row;

typedef struct hwtally_group_reading {
    const char *name;
    const hwtally_row *total;
    size_t cpu_count;
    const hwtally_row *const *cpus;
} hwtally_group_reading;

typedef struct hwtally_reading {
    uint64_t elapsed_ns;
    size_t group_count;
    const hwtally_group_reading *const *groups;
    uint64_t on_cpu_ns;
    uint64_t elsewhere_ns;
    hwtally_names notes;
    uint64_t unseen_ns;
    hwtally_names gaps;
    int is_checkpoint;
    hwtally_names note_codes;
    const struct hwtally_reading *interval; /* NULL unless intervals were asked for, and in the first */
} hwtally_reading;

#endif
