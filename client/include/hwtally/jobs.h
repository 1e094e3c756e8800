/* Jobs: registering them, for a scheduler, and reading their counts.
 *
 * Failures are reported as <hwtally/error.h> says; a job that the caller may not read gives -ENOENT. Free
 * records with hwtally_result_free(). Later releases may add fields at their ends.
 * proto/hwtally/v1/jobs.proto describes each field, under the same name.
 */
#ifndef HWTALLY_JOBS_H
#define HWTALLY_JOBS_H

#include <stdbool.h>

#include "hwtally/client.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hwtally_job_cpu {
    uint32_t cpu;
    uint32_t core;
    bool is_held;
    uint64_t busy_ns;
    uint64_t latest_busy_ns;
    bool is_current;
} hwtally_job_cpu;

typedef struct hwtally_job_sample {
    uint32_t group;
    uint64_t elapsed_ns;
    const hwtally_row *total;
    uint64_t cpu_time_ns;
} hwtally_job_sample;

typedef struct hwtally_job_gap {
    const char *cause;
    uint64_t start_ns;
    uint64_t end_ns;
} hwtally_job_gap;

typedef struct hwtally_job_finding {
    const char *kind;
    double value;
    const char *text;
} hwtally_job_finding;

typedef struct hwtally_job_ceilings {
    double dp_mflop_per_s;
    double sp_mflop_per_s;
    double mbyte_per_s;
} hwtally_job_ceilings;

/* In options, a text that is not known may be NULL. */
typedef struct hwtally_job_description {
    const char *name;
    const char *account;
    const char *partition;
    const char *array_id;
    const char *array_task;
    uint32_t cores;
    uint64_t memory_bytes;
    hwtally_names gpus;
    const char *exit_state;
    const char *exit_code;
} hwtally_job_description;

typedef struct hwtally_job_gpu {
    uint32_t index;
    const char *uuid;
    const char *name;
    uint64_t memory_bytes;
    const hwtally_value *use;
    const hwtally_value *peak_memory;
    const hwtally_value *energy;
} hwtally_job_gpu;

typedef struct hwtally_job_tally {
    uint64_t jobs;
    uint64_t partial_jobs;
    uint64_t failed_jobs;
    uint32_t nodes;
    uint32_t cores;
    double held_core_s;
    double used_core_s;
    uint64_t fullest_memory_bytes;
    uint64_t memory_limit_bytes;
    uint32_t gpus;
    const hwtally_value *gpu_use;
    const hwtally_value *energy;
} hwtally_job_tally;

typedef struct hwtally_job {
    const char *id;
    uint32_t uid;
    const char *host;
    const char *cgroup;
    const char *state;
    const char *counting;
    uint64_t started_unix_ns;
    uint64_t elapsed_ns;
    size_t cpu_count;
    const hwtally_job_cpu *const *cpus;
    const char *nodes;
    const char *end_cause;
    const hwtally_value *cpu_time;
    const hwtally_value *peak_memory;
    hwtally_names notes;
    hwtally_groups groups;
    const hwtally_reading *total;  /* NULL without counts */
    const hwtally_reading *latest; /* NULL without counts, and once it has ended */
    size_t sample_count;
    const hwtally_job_sample *const *samples;
    size_t gap_count;
    const hwtally_job_gap *const *gaps;
    uint64_t watched_ns;
    size_t finding_count;
    const hwtally_job_finding *const *verdict;
    const char *summary;
    const hwtally_job_ceilings *ceilings; /* NULL without a reference calibration */
    const char *cpu_name;
    const char *attempt;
    uint64_t spool_order;
    uint64_t elsewhere_ns;
    hwtally_names note_codes;
    const hwtally_job_description *description; /* may be NULL */
    size_t account_count;
    const hwtally_value *const *accounts;
    size_t gpu_count;
    const hwtally_job_gpu *const *gpus;
    const hwtally_job_tally *tally; /* NULL in a spooled record of 0.1.0 */
    size_t advice_count;
    const hwtally_job_finding *const *advice;
} hwtally_job;

typedef struct hwtally_jobs {
    size_t count;
    const hwtally_job *const *items;
    const char *spool;
} hwtally_jobs;

/* Flags of hwtally_job_options. */
enum {
    HWTALLY_JOB_HAS_UID = 1, /* uid is set */
    HWTALLY_JOB_WITHOUT_COUNTING = 2,
    HWTALLY_JOB_IF_ABSENT = 4,
    HWTALLY_JOB_WITHOUT_RIGHTS = 8
};

/* Zero it, and set size to its sizeof. Texts that are not needed may be NULL. */
typedef struct hwtally_job_options {
    size_t size;
    unsigned flags;
    const char *cgroup; /* or else the next */
    uint32_t pid;
    uint32_t uid;
    hwtally_numbers cpus;
    const char *nodes;
    hwtally_names groups;           /* groups' names, lists of events, or paths of group files */
    const char *const *group_texts; /* NULL; or for each group, NULL or what its file holds */
    const char *unit;               /* in place of cgroup and pid; the id may then be empty */
    const char *attempt;
    const hwtally_job_description *description; /* may be NULL */
} hwtally_job_options;

/* In these five, job may be NULL if the record is not wanted. */
HWTALLY_API int hwtally_start_job(hwtally_client *client, const char *id, const hwtally_job_options *options,
                                  const hwtally_job **job);
HWTALLY_API int hwtally_stop_job(hwtally_client *client, const char *id, const hwtally_job **job);
/* The same with what else a scheduler can say; description may be NULL. */
HWTALLY_API int hwtally_end_job(hwtally_client *client, const char *id,
                                const hwtally_job_description *description, bool if_last_step,
                                const hwtally_job **job);
/* Here and in hwtally_get_job(), the id NULL means the job that the caller is in. */
HWTALLY_API int hwtally_pause_job(hwtally_client *client, const char *id, const hwtally_job **job);
HWTALLY_API int hwtally_resume_job(hwtally_client *client, const char *id, const hwtally_job **job);

/* Flags of the next two calls. */
enum {
    HWTALLY_JOBS_WITH_CPUS = 1,
    HWTALLY_JOBS_WITH_SAMPLES = 2, /* to get; the rest to list */
    HWTALLY_JOBS_WITH_COUNTS = 4,
    HWTALLY_JOBS_WITH_ENDED = 8,
    HWTALLY_JOBS_ONLY_CALLERS = 16
};

HWTALLY_API int hwtally_get_job(hwtally_client *client, const char *id, unsigned flags,
                                const hwtally_job **job);
/* The two numbers may be 0. */
HWTALLY_API int hwtally_list_jobs(hwtally_client *client, unsigned flags, uint32_t limit,
                                  uint64_t started_before_unix_ns, const hwtally_jobs **jobs);
/* The same for those that run, or ended within so many seconds. */
HWTALLY_API int hwtally_list_recent_jobs(hwtally_client *client, unsigned flags, uint32_t ended_within_s,
                                         uint64_t started_before_unix_ns, const hwtally_jobs **jobs);

/* Flags of hwtally_job_question. */
enum {
    HWTALLY_QUESTION_ALL_NODES = 1,
    HWTALLY_QUESTION_HAS_UID = 2,
    HWTALLY_QUESTION_ONLY_RUNNING = 4,
    HWTALLY_QUESTION_FOLDS_ARRAYS = 8
};

/* JobFilter, with the rest of FindJobsRequest and SumJobsRequest. Zero it, and set size to its sizeof. */
typedef struct hwtally_job_question {
    size_t size;
    unsigned flags;
    uint32_t uid;
    const char *spool;
    const char *account;
    const char *partition;
    const char *array_id;
    uint64_t since_unix_ns;
    uint64_t until_unix_ns;
    const char *sort;
    uint32_t limit;
    uint32_t offset;
    const char *by;
} hwtally_job_question;

typedef struct hwtally_job_index_state {
    bool is_catching_up;
    uint64_t progress;
    uint64_t unusable_records;
} hwtally_job_index_state;

typedef struct hwtally_found_jobs {
    size_t count;
    const hwtally_job *const *items;
    bool has_more;
    const hwtally_job_index_state *index;
} hwtally_found_jobs;

typedef struct hwtally_job_sum {
    const char *key;
    const hwtally_job_tally *tally;
} hwtally_job_sum;

typedef struct hwtally_job_sums {
    size_t count;
    const hwtally_job_sum *const *items;
    const hwtally_job_index_state *index;
} hwtally_job_sums;

typedef struct hwtally_spooled_jobs {
    size_t count;
    const hwtally_job *const *items;
    hwtally_names faults;
} hwtally_spooled_jobs;

/* While index->is_catching_up, these two give nothing, and are to be called again. */
HWTALLY_API int hwtally_find_jobs(hwtally_client *client, const hwtally_job_question *question,
                                  const hwtally_found_jobs **jobs);
HWTALLY_API int hwtally_sum_jobs(hwtally_client *client, const hwtally_job_question *question,
                                 const hwtally_job_sums **sums);
HWTALLY_API int hwtally_read_spool(hwtally_client *client, const char *id, const hwtally_spooled_jobs **jobs);

/* Reads the bytes of a file in the spool; needs no daemon. */
HWTALLY_API int hwtally_parse_job(const void *bytes, size_t size, const hwtally_job **job);

#ifdef __cplusplus
}
#endif

#endif
