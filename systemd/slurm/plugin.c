/* The SPANK plugin. It registers a job when a step's tasks are in its cgroup but have not yet run,
 * and ends it when the last step's have ended.
 * Every hook returns success, since a failure would fail the job. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "proto/sockets.h"
#include "systemd/slurm/errand.h"
#include "systemd/slurm/job_facts.h"
#include "systemd/slurm/task_output.h"

SPANK_PLUGIN(hwtally, 1)

enum { DEFAULT_WAIT_MS = 500, LONGEST_WAIT_MS = 10000, LONGEST_NODE_LIST = 1 << 16, MOST_COMPONENTS = 128 };

/* Exists while the node's latest request was not answered in time. Steps then wait only a tenth as long. */
static const char overdue_mark[] = "/run/hwtally-spank.overdue";

static struct {
    bool counts;
    bool appends_summary;
    int wait_ms;
    const char *socket;
} settings = {true, false, DEFAULT_WAIT_MS, HWTALLY_DEFAULT_SOCKET};

static struct {
    char job_id[16];
    uid_t uid;
    gid_t gid;
    uint32_t id;
    pid_t slurmstepd; /* a hook may run in a child of it */
    uint32_t forked_tasks, ended_tasks;
    bool has_cgroup;
    errand errand;
} step;

static const char *value_of(const char *argument, const char *key) {
    return strncasecmp(argument, key, strlen(key)) == 0 ? argument + strlen(key) : NULL;
}

static bool take_site_setting(const char *argument) {
    const char *value = NULL;
    if (strcasecmp(argument, "summary") == 0) {
        settings.appends_summary = true;
    } else if ((value = value_of(argument, "socket=")) != NULL) {
        settings.socket = value;
    } else if ((value = value_of(argument, "wait_ms=")) != NULL) {
        char *end = NULL;
        const long number = strtol(value, &end, 10);
        if (end == value || *end != '\0' || number < 0 || number > LONGEST_WAIT_MS) return false;
        settings.wait_ms = (int)number;
    } else {
        return false;
    }
    return true;
}

static int take_user_choice(int unused, const char *choice, int is_remote) {
    (void)unused;
    if (choice == NULL) choice = "";
    if (strcasecmp(choice, "off") == 0) {
        settings.counts = false;
    } else if (strcasecmp(choice, "summary") == 0 || strcasecmp(choice, "nosummary") == 0) {
        settings.appends_summary = strcasecmp(choice, "summary") == 0;
    } else if (!is_remote) {
        slurm_error("--hwtally takes off, summary or nosummary");
        return -1;
    }
    return 0;
}

/* Runs the hwtally of the plugin's own tree; the first argument is left to be filled in. */
static errand_outcome run_hwtally(errand_order order) {
    char **arguments = order.arguments;
    Dl_info plugin;
    const char *name = dladdr(&step, &plugin) != 0 ? plugin.dli_fname : "";
    char path[PATH_MAX], program[PATH_MAX + 32], socket[PATH_MAX];
    if (realpath(name, path) == NULL) return ERRAND_FAILED;
    snprintf(program, sizeof program, "%.*s/../../bin/hwtally", (int)(strrchr(path, '/') - path), path);
    arguments[0] = program;
    /* With this set, no private daemon stands in for an absent one. */
    snprintf(socket, sizeof socket, "HWTALLY_SOCKET=%s", settings.socket);
    char *const variables[] = {socket, NULL};

    const bool was_overdue = access(overdue_mark, F_OK) == 0;
    order.variables = variables;
    /* The controller may need longer than the daemon, and no task waits for it. */
    const int wait_ms = settings.wait_ms * (order.prepare != NULL ? 4 : 1);
    const errand_outcome outcome =
        errand_run(&step.errand, &order, was_overdue ? settings.wait_ms / 10 : wait_ms);
    arguments[0] = NULL;
    if (outcome == ERRAND_OVERDUE)
        slurm_info("hwtally: the daemon has not answered; job %s goes on", step.job_id);
    if (outcome == ERRAND_OVERDUE && order.uid == 0)
        close(open(overdue_mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (outcome == ERRAND_DONE && was_overdue) unlink(overdue_mark);
    return outcome;
}

static errand_outcome run_as_root(char **arguments) {
    return run_hwtally((errand_order){arguments, .output = -1});
}

/* Exists on the one node of a job that is to ask the controller how it has ended. */
static const char *first_node_mark(void) {
    static char path[64];
    snprintf(path, sizeof path, "/run/hwtally-spank.%s", step.job_id);
    return path;
}

/* Elsewhere the process shares its cgroup with slurmd, and with every other job. */
static bool is_in_cgroup_of_step(pid_t pid) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/proc/%d/cgroup", pid);
    FILE *file = fopen(line, "re");
    if (file == NULL) return false;
    bool is_in = false;
    while (!is_in && fgets(line, sizeof line, file) != NULL) {
        const bool is_on_v1 = strncmp(line, "0::", 3) != 0;
        is_in = is_on_v1 ? strstr(line, "/uid_") != NULL && strstr(line, "/job_") != NULL
                         : strstr(line, "/step_") != NULL;
    }
    fclose(file);
    return is_in;
}

/* Each component of a heterogeneous job is a job of its own, but SLURM_JOB_NODELIST may be that of them all.
 * word is "HET", or "PACK", which is all that srun 22.05 sets. */
static bool get_nodes_of_component(spank_t spank, const char *word, char *list, int size) {
    for (int component = 0; component < MOST_COMPONENTS; ++component) {
        char name[64], id[sizeof step.job_id];
        snprintf(name, sizeof name, "SLURM_JOB_ID_%s_GROUP_%d", word, component);
        if (spank_getenv(spank, name, id, sizeof id) != ESPANK_SUCCESS) break;
        snprintf(name, sizeof name, "SLURM_JOB_NODELIST_%s_GROUP_%d", word, component);
        if (strcmp(id, step.job_id) == 0) return spank_getenv(spank, name, list, size) == ESPANK_SUCCESS;
    }
    return false;
}

static bool get_node_list(spank_t spank, char *list, int size) {
    return get_nodes_of_component(spank, "HET", list, size) ||
           get_nodes_of_component(spank, "PACK", list, size) ||
           spank_getenv(spank, "SLURM_JOB_NODELIST", list, size) == ESPANK_SUCCESS;
}

static void register_job(spank_t spank, pid_t task) {
    static char nodes[LONGEST_NODE_LIST] = "--nodes=";
    char pid[32], uid[32];
    snprintf(pid, sizeof pid, "--pid=%d", task);
    snprintf(uid, sizeof uid, "--uid=%u", step.uid);
    char *arguments[12 + MOST_FACTS] = {NULL, "job", "start", step.job_id, pid, uid, "--if-absent"};
    size_t count = 7;
    if (!settings.counts) arguments[count++] = "--no-count";
    /* Slurm removes the job's cgroup between steps, on a node where no step lasts as long as the job. */
    char restarts[16] = "0", attempt[32];
    spank_getenv(spank, "SLURM_RESTART_COUNT", restarts, sizeof restarts);
    snprintf(attempt, sizeof attempt, "--attempt=%lu", strtoul(restarts, NULL, 10));
    if (step.id != SLURM_BATCH_SCRIPT && step.id != SLURM_EXTERN_CONT) arguments[count++] = attempt;

    uint32_t node = 0;
    spank_get_item(spank, S_JOB_NODEID, &node);
    if (step.id == SLURM_BATCH_SCRIPT || (step.id == 0 && node == 0))
        close(open(first_node_mark(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

    add_facts_of_step(spank, arguments);
    while (arguments[count] != NULL) ++count;
    const size_t start = sizeof "--nodes=" - 1;
    if (get_node_list(spank, nodes + start, (int)(sizeof nodes - start))) arguments[count] = nodes;
    add_facts_of_environment(spank, arguments);
    if (run_as_root(arguments) != ERRAND_FAILED || arguments[count] == NULL) return;
    arguments[count] = NULL; /* the user can spoil those variables, but must not escape by them */
    run_as_root(arguments);
}

static uint32_t local_tasks(spank_t spank) {
    uint32_t tasks = 0;
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks);
    return tasks == 0 || step.id == SLURM_EXTERN_CONT ? 1 : tasks;
}

int slurm_spank_init(spank_t spank, int count, char **arguments) {
    static struct spank_option option = {
        "hwtally",
        "off|summary|nosummary",
        "Leave the hardware counters to the job; append a summary of its counts to its output, or don't.",
        1,
        0,
        take_user_choice};
    spank_option_register(spank, &option);
    for (int i = 0; i < count; ++i) {
        if (!take_site_setting(arguments[i]) && spank_context() == S_CTX_SLURMD) {
            slurm_error(
                "hwtally: '%s' in plugstack.conf is ignored; use summary, socket=PATH or wait_ms=0..%d",
                arguments[i], LONGEST_WAIT_MS);
        }
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **arguments) {
    (void)count, (void)arguments;
    uint32_t job = 0;
    if (spank_context() == S_CTX_REMOTE && spank_get_item(spank, S_JOB_ID, &job) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_STEPID, &step.id) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_UID, &step.uid) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_GID, &step.gid) == ESPANK_SUCCESS) {
        snprintf(step.job_id, sizeof step.job_id, "%u", job);
        step.slurmstepd = getpid();
        if (settings.appends_summary && step.id == SLURM_BATCH_SCRIPT) task_output_expect();
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int count, char **arguments) {
    (void)count, (void)arguments;
    /* On cgroup v1, only those tasks are counted that are in the job's cgroup by then. */
    if (step.job_id[0] == '\0' || ++step.forked_tasks != local_tasks(spank)) return ESPANK_SUCCESS;
    /* slurmstepd outlasts its tasks, so a late request still finds it. */
    pid_t member = step.slurmstepd;
    if (!is_in_cgroup_of_step(member)) spank_get_item(spank, S_TASK_PID, &member);
    step.has_cgroup = is_in_cgroup_of_step(member);
    if (step.has_cgroup) {
        register_job(spank, member);
    } else {
        slurm_info("hwtally: job %s has no cgroup of its own; use proctrack/cgroup", step.job_id);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments) {
    (void)spank, (void)count, (void)arguments;
    task_output_send();
    return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int count, char **arguments) {
    (void)count, (void)arguments;
    const bool is_last = ++step.ended_tasks >= local_tasks(spank);
    const int output = task_output_receive();
    /* The kernel forgets a job's accounts with its cgroup, which Slurm is about to remove. */
    if (is_last && step.has_cgroup && step.errand.pid == 0)
        run_as_root((char *[]){NULL, "job", "stop", step.job_id, "--if-last-step", NULL});
    if (output >= 0) {
        lseek(output, 0, SEEK_END); /* a step may have written to the file by its name */
        char *command[] = {NULL, "job", "show", step.job_id, "--brief", NULL};
        run_hwtally((errand_order){command, .uid = step.uid, .gid = step.gid, .output = output});
        close(output);
    }
    /* Slurm sleeps for a second if it finds a process left in the step. */
    if (is_last) errand_cancel(&step.errand);
    return ESPANK_SUCCESS;
}

static void ask_controller(char **arguments) {
    add_facts_of_end((uint32_t)strtoul(step.job_id, NULL, 10), arguments);
}

int slurm_spank_job_epilog(spank_t spank, int count, char **arguments) {
    uint32_t job = 0;
    for (int i = 0; i < count; ++i) take_site_setting(arguments[i]);
    if (spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS) return ESPANK_SUCCESS;
    snprintf(step.job_id, sizeof step.job_id, "%u", job);
    if (unlink(first_node_mark()) != 0) return ESPANK_SUCCESS;
    char *command[5 + MOST_FACTS] = {NULL, "job", "stop", step.job_id};
    run_hwtally((errand_order){command, .output = -1, .prepare = ask_controller});
    errand_cancel(&step.errand);
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int count, char **arguments) {
    (void)spank, (void)count, (void)arguments;
    errand_cancel(&step.errand);
    return ESPANK_SUCCESS;
}
