/* The calls of the service Jobs. */
#include "hwtally/jobs.h"

#include <errno.h>

#include "client/lib/fail.h"
#include "client/lib/records.h"
#include "client/lib/request.h"
#include "hwtally/v1/jobs.pb-c.h"

enum {
    most_job_groups = 16,
    starting_flags = HWTALLY_JOB_HAS_UID | HWTALLY_JOB_WITHOUT_COUNTING | HWTALLY_JOB_IF_ABSENT |
                     HWTALLY_JOB_WITHOUT_RIGHTS,
    reading_flags = HWTALLY_JOBS_WITH_CPUS | HWTALLY_JOBS_WITH_SAMPLES | HWTALLY_JOBS_WITH_COUNTS |
                    HWTALLY_JOBS_WITH_ENDED | HWTALLY_JOBS_ONLY_CALLERS
};

static RECORD(job_cpu, JobCpu, SAME(cpu), SAME(core), SAME(is_held), SAME(busy_ns), SAME(latest_busy_ns),
              SAME(is_current));

static RECORD(job_sample, JobSample, SAME(group), SAME(elapsed_ns), .total = row_of(memory, from->total),
              SAME(cpu_time_ns));

static RECORD(job_gap, JobGap, SAME(cause), SAME(start_ns), SAME(end_ns));

static RECORD(job_finding, JobFinding, SAME(kind), SAME(value), SAME(text));

static RECORD(job_ceilings, JobCeilings, SAME(dp_mflop_per_s), SAME(sp_mflop_per_s), SAME(mbyte_per_s));

#define VALUE(field) .field = value_of(memory, from->field)

static RECORD(job_description, JobDescription, SAME(name), SAME(account), SAME(partition), SAME(array_id),
              SAME(array_task), SAME(cores), SAME(memory_bytes), LIST(gpus), SAME(exit_state),
              SAME(exit_code));

static RECORD(job_gpu, JobGpu, SAME(index), SAME(uuid), SAME(name), SAME(memory_bytes), VALUE(use),
              VALUE(peak_memory), VALUE(energy));

static RECORD(job_tally, JobTally, SAME(jobs), SAME(partial_jobs), SAME(failed_jobs), SAME(nodes),
              SAME(cores), SAME(held_core_s), SAME(used_core_s), SAME(fullest_memory_bytes),
              SAME(memory_limit_bytes), SAME(gpus), VALUE(gpu_use), VALUE(energy));

static RECORD(job, Job, SAME(id), SAME(uid), SAME(host), SAME(cgroup), SAME(state), SAME(counting),
              SAME(started_unix_ns), SAME(elapsed_ns), PARTS(cpu_count, cpus, job_cpu), SAME(nodes),
              SAME(end_cause), VALUE(cpu_time), VALUE(peak_memory), LIST(notes), LIST(note_codes),
              .groups = {ITEMS(groups, group)}, PART(total, reading), PART(latest, reading),
              PARTS(sample_count, samples, job_sample), PARTS(gap_count, gaps, job_gap), SAME(watched_ns),
              PARTS(finding_count, verdict, job_finding), SAME(summary), PART(ceilings, job_ceilings),
              SAME(cpu_name), SAME(attempt), SAME(spool_order), SAME(elsewhere_ns),
              PART(description, job_description), PARTS(account_count, accounts, value),
              PARTS(gpu_count, gpus, job_gpu), PART(tally, job_tally),
              PARTS(advice_count, advice, job_finding));

static char *or_empty(const char *text) {
    return (char *)(text != NULL ? text : "");
}

static bool describe(const hwtally_job_description *given, Hwtally__V1__JobDescription *message) {
    hwtally__v1__job_description__init(message);
    if (given == NULL) return true;
    message->name = or_empty(given->name);
    message->account = or_empty(given->account);
    message->partition = or_empty(given->partition);
    message->array_id = or_empty(given->array_id);
    message->array_task = or_empty(given->array_task);
    message->cores = given->cores;
    message->memory_bytes = given->memory_bytes;
    message->n_gpus = given->gpus.count;
    message->gpus = (char **)given->gpus.items;
    message->exit_state = or_empty(given->exit_state);
    message->exit_code = or_empty(given->exit_code);
    for (size_t i = 0; i < given->gpus.count; ++i) {
        if (given->gpus.items == NULL || given->gpus.items[i] == NULL) return false;
    }
    return true;
}

/* The answers of all these calls are alike on the wire. */
static int call_for_job(hwtally_client *client, const char *path, const ProtobufCMessage *request,
                        const hwtally_job **job) {
    const method called = {path, &hwtally__v1__get_job_response__descriptor, sizeof(hwtally_job),
                           job != NULL ? fill_job : NULL, .is_wrapped = true};
    return client_call(client, &called, request, job);
}

int hwtally_start_job(hwtally_client *client, const char *id, const hwtally_job_options *options,
                      const hwtally_job **job) {
    if (job != NULL) *job = NULL;
    if (id == NULL || options == NULL) return fail_null_argument(__func__);
    hwtally_job_options known;
    if (copy_options(__func__, options, SIZE_THROUGH(hwtally_job_options, attempt), &known, sizeof known) !=
            0 ||
        check_flags(__func__, known.flags, starting_flags) != 0)
        return -EINVAL;
    options = &known;
    if ((options->groups.count != 0 && options->groups.items == NULL) ||
        (options->cpus.count != 0 && options->cpus.items == NULL))
        return fail_null_argument(__func__);
    if (options->groups.count > most_job_groups)
        return fail(-EINVAL, "give fewer", "a job has more than %d groups", most_job_groups);

    Hwtally__V1__StartJobRequest request = HWTALLY__V1__START_JOB_REQUEST__INIT;
    Hwtally__V1__JobDescription description;
    if (!describe(options->description, request.description = &description))
        return fail_null_argument(__func__);
    request.id = (char *)id;
    if (options->cgroup != NULL) {
        request.place_case = HWTALLY__V1__START_JOB_REQUEST__PLACE_CGROUP;
        request.cgroup = (char *)options->cgroup;
    } else if (options->pid != 0) {
        request.place_case = HWTALLY__V1__START_JOB_REQUEST__PLACE_PID;
        request.pid = options->pid;
    } else if (options->unit != NULL) {
        request.place_case = HWTALLY__V1__START_JOB_REQUEST__PLACE_UNIT;
        request.unit = (char *)options->unit;
    }
    if (options->attempt != NULL) request.attempt = (char *)options->attempt;
    if (options->flags & HWTALLY_JOB_HAS_UID) request.owner_case = HWTALLY__V1__START_JOB_REQUEST__OWNER_UID;
    request.uid = options->uid;
    request.n_cpus = options->cpus.count;
    request.cpus = (uint32_t *)options->cpus.items;
    if (options->nodes != NULL) request.nodes = (char *)options->nodes;
    request.without_counting = (options->flags & HWTALLY_JOB_WITHOUT_COUNTING) != 0;
    request.if_absent = (options->flags & HWTALLY_JOB_IF_ABSENT) != 0;
    request.without_rights = (options->flags & HWTALLY_JOB_WITHOUT_RIGHTS) != 0;

    group_spec specs[most_job_groups];
    Hwtally__V1__GroupSpec *groups[most_job_groups];
    for (size_t i = 0; i < options->groups.count; ++i) {
        if (options->groups.items[i] == NULL) return fail_null_argument(__func__);
        group_spec_init(&specs[i], options->groups.items[i],
                        options->group_texts != NULL ? options->group_texts[i] : NULL);
        groups[i] = &specs[i].message;
    }
    request.n_groups = options->groups.count;
    request.groups = groups;
    return call_for_job(client, "/hwtally.v1.Jobs/StartJob", &request.base, job);
}

int hwtally_end_job(hwtally_client *client, const char *id, const hwtally_job_description *description,
                    bool if_last_step, const hwtally_job **job) {
    if (job != NULL) *job = NULL;
    Hwtally__V1__StopJobRequest request = HWTALLY__V1__STOP_JOB_REQUEST__INIT;
    Hwtally__V1__JobDescription message;
    if (id == NULL || !describe(description, request.description = &message))
        return fail_null_argument(__func__);
    request.id = (char *)id;
    request.if_last_step = if_last_step;
    return call_for_job(client, "/hwtally.v1.Jobs/StopJob", &request.base, job);
}

int hwtally_stop_job(hwtally_client *client, const char *id, const hwtally_job **job) {
    if (job != NULL) *job = NULL;
    return id == NULL ? fail_null_argument(__func__) : hwtally_end_job(client, id, NULL, false, job);
}

int hwtally_pause_job(hwtally_client *client, const char *id, const hwtally_job **job) {
    Hwtally__V1__PauseJobRequest request = HWTALLY__V1__PAUSE_JOB_REQUEST__INIT;
    if (id != NULL) request.id = (char *)id;
    return call_for_job(client, "/hwtally.v1.Jobs/PauseJob", &request.base, job);
}

int hwtally_resume_job(hwtally_client *client, const char *id, const hwtally_job **job) {
    Hwtally__V1__ResumeJobRequest request = HWTALLY__V1__RESUME_JOB_REQUEST__INIT;
    if (id != NULL) request.id = (char *)id;
    return call_for_job(client, "/hwtally.v1.Jobs/ResumeJob", &request.base, job);
}

int hwtally_get_job(hwtally_client *client, const char *id, unsigned flags, const hwtally_job **job) {
    if (job == NULL) return fail_null_argument(__func__);
    *job = NULL;
    if (check_flags(__func__, flags, reading_flags) != 0) return -EINVAL;
    Hwtally__V1__GetJobRequest request = HWTALLY__V1__GET_JOB_REQUEST__INIT;
    if (id != NULL) request.id = (char *)id;
    request.with_cpus = (flags & HWTALLY_JOBS_WITH_CPUS) != 0;
    request.with_samples = (flags & HWTALLY_JOBS_WITH_SAMPLES) != 0;
    return call_for_job(client, "/hwtally.v1.Jobs/GetJob", &request.base, job);
}

static RECORD(jobs, ListJobsResponse, ITEMS(jobs, job), SAME(spool));

static int list_jobs(const char *function, hwtally_client *client, unsigned flags, uint32_t limit,
                     uint32_t ended_within_s, uint64_t started_before_unix_ns, const hwtally_jobs **jobs) {
    static const method called = METHOD("Jobs/ListJobs", list_jobs, jobs);
    if (jobs != NULL) *jobs = NULL;
    if (check_flags(function, flags, reading_flags) != 0) return -EINVAL;
    Hwtally__V1__ListJobsRequest request = HWTALLY__V1__LIST_JOBS_REQUEST__INIT;
    request.with_ended = (flags & HWTALLY_JOBS_WITH_ENDED) != 0;
    request.with_counts = (flags & HWTALLY_JOBS_WITH_COUNTS) != 0;
    request.with_cpus = (flags & HWTALLY_JOBS_WITH_CPUS) != 0;
    request.only_callers = (flags & HWTALLY_JOBS_ONLY_CALLERS) != 0;
    request.limit = limit;
    request.ended_within_s = ended_within_s;
    request.started_before_unix_ns = started_before_unix_ns;
    return client_call(client, &called, &request.base, jobs);
}

int hwtally_list_jobs(hwtally_client *client, unsigned flags, uint32_t limit, uint64_t started_before_unix_ns,
                      const hwtally_jobs **jobs) {
    return list_jobs(__func__, client, flags, limit, 0, started_before_unix_ns, jobs);
}

int hwtally_list_recent_jobs(hwtally_client *client, unsigned flags, uint32_t ended_within_s,
                             uint64_t started_before_unix_ns, const hwtally_jobs **jobs) {
    return list_jobs(__func__, client, flags | HWTALLY_JOBS_WITH_ENDED, 1000, ended_within_s,
                     started_before_unix_ns, jobs);
}

static RECORD(job_index_state, JobIndexState, SAME(is_catching_up), SAME(progress), SAME(unusable_records));

static const hwtally_job_index_state *index_state_of(arena *memory,
                                                     const Hwtally__V1__JobIndexState *message) {
    static const Hwtally__V1__JobIndexState usual = HWTALLY__V1__JOB_INDEX_STATE__INIT;
    return record_of(memory, message != NULL ? message : &usual, sizeof(hwtally_job_index_state),
                     fill_job_index_state);
}

static RECORD(found_jobs, FindJobsResponse, ITEMS(jobs, job), SAME(has_more),
              .index = index_state_of(memory, from->index));

static RECORD(job_sum, JobSum, SAME(key), PART(tally, job_tally));

static RECORD(job_sums, SumJobsResponse, ITEMS(sums, job_sum), .index = index_state_of(memory, from->index));

static int take_question(const char *function, const hwtally_job_question *given, hwtally_job_question *known,
                         Hwtally__V1__JobFilter *filter) {
    if (given == NULL) return fail_null_argument(function);
    if (copy_options(function, given, SIZE_THROUGH(hwtally_job_question, by), known, sizeof *known) != 0 ||
        check_flags(function, known->flags, 2 * HWTALLY_QUESTION_FOLDS_ARRAYS - 1) != 0)
        return -EINVAL;
    hwtally__v1__job_filter__init(filter);
    filter->all_nodes = (known->flags & HWTALLY_QUESTION_ALL_NODES) != 0;
    filter->only_running = (known->flags & HWTALLY_QUESTION_ONLY_RUNNING) != 0;
    if (known->flags & HWTALLY_QUESTION_HAS_UID) filter->owner_case = HWTALLY__V1__JOB_FILTER__OWNER_UID;
    filter->uid = known->uid;
    filter->spool = or_empty(known->spool);
    filter->account = or_empty(known->account);
    filter->partition = or_empty(known->partition);
    filter->array_id = or_empty(known->array_id);
    filter->since_unix_ns = known->since_unix_ns;
    filter->until_unix_ns = known->until_unix_ns;
    return 0;
}

int hwtally_find_jobs(hwtally_client *client, const hwtally_job_question *question,
                      const hwtally_found_jobs **jobs) {
    static const method called = METHOD("Jobs/FindJobs", find_jobs, found_jobs);
    if (jobs != NULL) *jobs = NULL;
    Hwtally__V1__FindJobsRequest request = HWTALLY__V1__FIND_JOBS_REQUEST__INIT;
    Hwtally__V1__JobFilter filter;
    hwtally_job_question known = {0};
    if (take_question(__func__, question, &known, request.filter = &filter) != 0) return -EINVAL;
    request.sort = or_empty(known.sort);
    request.folds_arrays = (known.flags & HWTALLY_QUESTION_FOLDS_ARRAYS) != 0;
    request.limit = known.limit;
    request.offset = known.offset;
    return client_call(client, &called, &request.base, jobs);
}

int hwtally_sum_jobs(hwtally_client *client, const hwtally_job_question *question,
                     const hwtally_job_sums **sums) {
    static const method called = METHOD("Jobs/SumJobs", sum_jobs, job_sums);
    if (sums != NULL) *sums = NULL;
    Hwtally__V1__SumJobsRequest request = HWTALLY__V1__SUM_JOBS_REQUEST__INIT;
    Hwtally__V1__JobFilter filter;
    hwtally_job_question known = {0};
    if (take_question(__func__, question, &known, request.filter = &filter) != 0) return -EINVAL;
    request.by = or_empty(known.by);
    return client_call(client, &called, &request.base, sums);
}

static RECORD(spooled_jobs, ReadSpoolResponse, ITEMS(jobs, job), LIST(faults));

int hwtally_read_spool(hwtally_client *client, const char *id, const hwtally_spooled_jobs **jobs) {
    static const method called = METHOD("Jobs/ReadSpool", read_spool, spooled_jobs);
    Hwtally__V1__ReadSpoolRequest request = HWTALLY__V1__READ_SPOOL_REQUEST__INIT;
    request.id = or_empty(id);
    return client_call(client, &called, &request.base, jobs);
}

int hwtally_parse_job(const void *bytes, size_t size, const hwtally_job **job) {
    static const method stored = {"", &hwtally__v1__job__descriptor, sizeof(hwtally_job), fill_job};
    if (bytes == NULL || job == NULL) return fail_null_argument(__func__);
    *job = NULL;
    const int status = unpack_record(&stored, (ProtobufCBinaryData){size, (uint8_t *)bytes}, job);
    if (status == 0 ? (*job)->id[0] != '\0' : status != -EIO) return status;
    hwtally_result_free(*job); /* to protobuf, an empty file is a message too */
    *job = NULL;
    return fail(-EINVAL, "give a file of the spool", "this is no record of a job");
}
