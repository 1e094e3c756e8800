#include "systemd/slurm/job_facts.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <slurm/slurm.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { LONGEST_FACT = 1100 };

__attribute__((format(printf, 2, 3))) static void add_fact(char **arguments, const char *format, ...) {
    static char texts[MOST_FACTS][LONGEST_FACT];
    static unsigned added;
    do ++arguments; /* the program's place may still be empty */
    while (*arguments != NULL);
    *arguments = texts[added++ % MOST_FACTS];
    va_list values;
    va_start(values, format);
    vsnprintf(*arguments, LONGEST_FACT, format, values);
    va_end(values);
}

static void add_text(char **arguments, const char *option, const char *text) {
    if (text != NULL && *text != '\0') add_fact(arguments, "%s=%s", option, text);
}

/* In a list such as "0-3,8". */
static unsigned long count_listed(const char *list) {
    unsigned long count = 0;
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const unsigned long first = strtoul(list, &end, 10);
        count += 1 + (*end == '-' ? strtoul(end + 1, &end, 10) - first : 0);
    }
    return count;
}

void add_facts_of_step(spank_t spank, char **arguments) {
    char *cores = NULL;
    uint64_t megabytes = 0;
    uint32_t array = 0, task = 0;
    if (spank_get_item(spank, S_JOB_ALLOC_CORES, &cores) == ESPANK_SUCCESS && cores != NULL &&
        count_listed(cores) > 0)
        add_fact(arguments, "--cores=%lu", count_listed(cores));
    if (spank_get_item(spank, S_JOB_ALLOC_MEM, &megabytes) == ESPANK_SUCCESS && megabytes > 0 &&
        megabytes < NO_VAL)
        add_fact(arguments, "--memory=%" PRIu64 "MiB", megabytes);
    if (spank_get_item(spank, S_JOB_ARRAY_ID, &array) == ESPANK_SUCCESS && array != 0 && array != NO_VAL &&
        spank_get_item(spank, S_JOB_ARRAY_TASK_ID, &task) == ESPANK_SUCCESS && task != NO_VAL)
        add_fact(arguments, "--array=%u_%u", array, task);
}

static void add_variable(spank_t spank, char **arguments, const char *option, const char *name) {
    char value[1024];
    if (spank_getenv(spank, name, value, sizeof value) == ESPANK_SUCCESS) add_text(arguments, option, value);
}

void add_facts_of_environment(spank_t spank, char **arguments) {
    add_variable(spank, arguments, "--name", "SLURM_JOB_NAME");
    add_variable(spank, arguments, "--account", "SLURM_JOB_ACCOUNT");
    add_variable(spank, arguments, "--partition", "SLURM_JOB_PARTITION");
    /* A step inherits the batch node's SLURM_JOB_GPUS, which are not this node's. */
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    add_variable(spank, arguments, "--gpus",
                 step == SLURM_BATCH_SCRIPT ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
}

/* The commands show COMPLETING until the epilogue has ended. */
static const char *name_of_state(uint32_t state) {
    static const char *const names[JOB_END] = {
        [JOB_PENDING] = "REQUEUED",    [JOB_COMPLETE] = "COMPLETED",  [JOB_CANCELLED] = "CANCELLED",
        [JOB_FAILED] = "FAILED",       [JOB_TIMEOUT] = "TIMEOUT",     [JOB_NODE_FAIL] = "NODE_FAIL",
        [JOB_PREEMPTED] = "PREEMPTED", [JOB_BOOT_FAIL] = "BOOT_FAIL", [JOB_DEADLINE] = "DEADLINE",
        [JOB_OOM] = "OUT_OF_MEMORY"};
    return (state & JOB_STATE_BASE) < JOB_END ? names[state & JOB_STATE_BASE] : NULL;
}

void add_facts_of_end(uint32_t job_id, char **arguments) {
    /* By name, so that the plugin loads whatever the host exports. */
    __typeof__(&slurm_init) init = dlsym(RTLD_DEFAULT, "slurm_init");
    __typeof__(&slurm_load_job) load_job = dlsym(RTLD_DEFAULT, "slurm_load_job");
    job_info_msg_t *answer = NULL;
    if (init != NULL) init(NULL);
    if (load_job == NULL || load_job(&answer, job_id, SHOW_ALL | SHOW_LOCAL) != 0) return;
    /* An array's id gives all its tasks. */
    for (const job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; ++job) {
        if (job->job_id != job_id) continue;
        add_text(arguments, "--name", job->name);
        add_text(arguments, "--account", job->account);
        add_text(arguments, "--partition", job->partition);
        add_text(arguments, "--state", name_of_state(job->job_state));
        const int status = (int)job->exit_code;
        if (job->exit_code != NO_VAL) {
            add_fact(arguments, "--exit-code=%d:%d", WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                     WIFSIGNALED(status) ? WTERMSIG(status) : 0);
        }
        return;
    }
}
