/* Counter sessions: describe one in a request, open it, start it, read or stop it, and close it. */
#ifndef HWTALLY_SESSION_H
#define HWTALLY_SESSION_H

#include "hwtally/client.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hwtally_request hwtally_request;
typedef struct hwtally_session hwtally_session;

typedef enum hwtally_target {
    /* A running process, with all its threads and its future children. pid 0 is the calling process. */
    HWTALLY_TARGET_PROCESS = 0,
    /* A forked process that waits to exec until the session has been started. Counting starts on exec. */
    HWTALLY_TARGET_COMMAND = 1,
    /* Everything that runs on the request's CPUs, or on all. pid is not used. */
    HWTALLY_TARGET_CPUS = 2
} hwtally_target;

HWTALLY_API int hwtally_request_new(hwtally_target target, int pid, hwtally_request **request);
HWTALLY_API void hwtally_request_free(hwtally_request *request);
/* The arguments are those of hwtally_get_group() and hwtally_get_group_file(), and are copied. Several groups
 * take turns. With none, the daemon picks the best overview that it can count. */
HWTALLY_API int hwtally_request_add_group(hwtally_request *request, const char *name);
HWTALLY_API int hwtally_request_add_group_file(hwtally_request *request, const char *path, const char *text);
/* Count only on the CPUs added, with a row for each. */
HWTALLY_API int hwtally_request_add_cpu(hwtally_request *request, int cpu);
/* The length of a group's turn; by default the sample period, or 100 ms. */
HWTALLY_API int hwtally_request_set_rotation(hwtally_request *request, uint64_t period_ns);
/* Take samples for hwtally_session_next_sample(). */
HWTALLY_API int hwtally_request_set_sampling(hwtally_request *request, uint64_t period_ns);
/* Readings are then of each group's turns alone, in place of estimates for the whole session. */
HWTALLY_API int hwtally_request_leave_unscaled(hwtally_request *request);
/* hwtally_session_next_sample() then also gives readings since the start, marked is_checkpoint: about once a
 * second at first, and when the daemon ends the session. They outlast a daemon that goes away. */
HWTALLY_API int hwtally_request_send_checkpoints(hwtally_request *request);
/* Each reading after the first then also has what was counted since the previous one. */
HWTALLY_API int hwtally_request_add_intervals(hwtally_request *request);
/* For a collector that counts one group on whole CPUs: it gives up the hardware counters that other sessions
 * want, and those events have no value for that time. */
HWTALLY_API int hwtally_request_yield(hwtally_request *request);

/* For a launcher of marked programs: lets a program's markers ask the daemon for the session's groups. */
HWTALLY_API int hwtally_request_serve_markers(hwtally_request *request);
/* For a profiler: has a command sampled on those CPUs, as ProfileRequest in counters.proto describes. */
HWTALLY_API int hwtally_request_serve_profile(hwtally_request *request, uint64_t period_ns,
                                              uint64_t stack_period_ns, const int *cpus, size_t cpu_count);

HWTALLY_API int hwtally_session_open(hwtally_client *client, const hwtally_request *request,
                                     hwtally_session **session);
/* Releases the counters. The session is freed even if this fails. Takes NULL. */
HWTALLY_API int hwtally_session_close(hwtally_session *session);

/* Its groups as they were resolved, and what to know about its counts. Both last as long as the session. */
HWTALLY_API const hwtally_groups *hwtally_session_groups(const hwtally_session *session);
HWTALLY_API const hwtally_names *hwtally_session_notes(const hwtally_session *session);
/* For programs: the code of each of those notes. */
HWTALLY_API const hwtally_names *hwtally_session_note_codes(const hwtally_session *session);

/* With markers or a profile: the session's name on the side socket, and the groups whose totals only the
 * markers have. */
HWTALLY_API uint64_t hwtally_session_marker_token(const hwtally_session *session);
HWTALLY_API const hwtally_numbers *hwtally_session_groups_of_markers(const hwtally_session *session);

HWTALLY_API int hwtally_session_start(hwtally_session *session);
/* The counts since the start; counting goes on. */
HWTALLY_API int hwtally_session_read(hwtally_session *session, const hwtally_reading **reading);
/* Stops counting and gives the final reading. command_time_ns is how long a command ran, if it has ended and
 * the caller timed it; else 0. */
HWTALLY_API int hwtally_session_stop(hwtally_session *session, uint64_t command_time_ns,
                                     const hwtally_reading **reading);
/* Waits up to timeout_ms (negative: without limit) for what was counted since the previous sample, or fails
 * with -ETIMEDOUT. After a stop come the remaining samples, and then NULL. */
HWTALLY_API int hwtally_session_next_sample(hwtally_session *session, int timeout_ms,
                                            const hwtally_reading **sample);

/* The event or else the metric of that name; NULL if the row has none. */
HWTALLY_API const hwtally_value *hwtally_row_find(const hwtally_row *row, const char *name);

#ifdef __cplusplus
}
#endif

#endif
