/* Counting on CPUs. One group at a time has a session, from its set-up until its stop. */
#include "client/likwid/perfmon.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/likwid/groups.h"
#include "client/likwid/helper.h"
#include "client/marker/for_liblikwid.h"
#include "likwid.h"
#include "proto/marker_clock.h"

bool hwl_has_begun_markers;

static int *cpus;
static int cpu_count;
static pid_t counted_pid; /* 0 for whole CPUs */
static int open_group = -1;
static bool is_running;

/* The daemon reads all CPUs at once, and the program may ask for one at a time. */
static struct hwl_table since_start, untaken;
static bool *has_news;
static int latest_thread;
static uint64_t latest_read_ns;

/* A service is there to tell of the node, so its own counts would be a wrong answer. */
static bool is_service(void) {
    return getppid() == 1 && getsid(0) == getpid();
}

static int open_counters(enum hwl_counters number, const char *argument, const char *definition) {
    hwl_request("open");
    hwl_put_number(number);
    hwl_put_text(argument);
    hwl_put_text(hwtally_likwid_group_path);
    hwl_put_text(definition);
    hwl_put_number(counted_pid);
    hwl_put_number(counted_pid != 0 || is_service() ? 0 : getpid());
    hwl_put_list(cpu_count, cpus);
    return hwl_ask();
}

int hwl_tell_counters(const char *action, int number) {
    hwl_request(action);
    hwl_put_number(number);
    return hwl_ask();
}

int perfmon_init(int count, const int *list) {
    LOCKED;
    if (cpus != NULL) return 0;
    if (count <= 0 || list == NULL)
        return hwl_fail(-EINVAL, "name one or more", "perfmon_init() got no CPUs");
    const char *pid = getenv("LIKWID_PERF_PID");
    char *end = NULL;
    const long number = pid != NULL ? strtol(pid, &end, 10) : 0;
    if (pid != NULL && (*end != '\0' || number < -1 || number > INT_MAX))
        return hwl_fail(-EINVAL, "set it to that of the process to count",
                        "LIKWID_PERF_PID is no process id");
    counted_pid = number > 0 ? (pid_t)number : number == 0 && pid != NULL && *pid != '\0' ? getpid() : 0;
    hwl_request("check");
    hwl_put_list(count, list);
    const int status = hwl_ask();
    if (status != 0) return status;
    has_news = calloc(count, sizeof *has_news);
    if (has_news == NULL || (cpus = calloc(count, sizeof *cpus)) == NULL) {
        perfmon_finalize();
        return -ENOMEM;
    }
    memcpy(cpus, list, count * sizeof *cpus);
    cpu_count = count;
    if (hwl_has_begun_markers) hwl_use_marker_groups();
    hwl_expect_own_groups();
    return 0;
}

void perfmon_finalize(void) {
    LOCKED;
    if (open_group >= 0 && hwl_has_helper()) hwl_tell_counters("close", HWL_OF_GROUP);
    perfmon_destroyMarkerResults();
    hwl_drop_groups();
    hwl_free_table(&since_start);
    hwl_free_table(&untaken);
    free(cpus);
    free(has_news);
    cpus = NULL;
    has_news = NULL;
    cpu_count = latest_thread = 0;
    open_group = -1;
    is_running = false;
}

/* Who reads a marker file adds the launcher's groups again, and must get the events that the markers had. */
static const char *definition_of_markers(const char *argument) {
    const char *next = hwtally_marker_is_active() ? getenv("LIKWID_EVENTS") : NULL;
    for (uint32_t group = 0; next != NULL; ++group) {
        const size_t length = strcspn(next, "|");
        if (length == strlen(argument) && strncmp(next, argument, length) == 0)
            return hwtally_marker_definition_(group);
        next = next[length] == '|' ? next + length + 1 : NULL;
    }
    return NULL;
}

/* Only a session tells for certain which events a group has, so it gets one. Mostly it is the next to start.
 */
int perfmon_addEventSet(const char *argument) {
    LOCKED;
    if (cpus == NULL || argument == NULL)
        return hwl_fail(-EINVAL, "call perfmon_init() first, and name a group",
                        "perfmon_addEventSet() is too early");
    if (!is_running) open_group = -1;
    const int status =
        open_counters(is_running ? HWL_OF_TRIAL : HWL_OF_GROUP, argument, definition_of_markers(argument));
    if (status != 0) return status;
    const int number = hwl_add_group(argument, hwl_take_text());
    if (is_running) hwl_tell_counters("close", HWL_OF_TRIAL);
    if (number < 0) return number;
    if (!is_running) open_group = number;
    struct hwl_group *group = hwl_group(number);
    return hwl_make_table(&group->total, cpu_count, group->event_count, NAN) &&
                   hwl_make_table(&group->last, cpu_count, group->event_count, NAN) &&
                   hwl_make_table(&group->earlier, cpu_count, group->event_count, 0)
               ? number
               : -ENOMEM;
}

/* Those count all the time, and are read by region. */
static bool is_of_markers(int number) {
    const struct hwl_group *group = hwl_group(number);
    return group != NULL && group->argument == NULL;
}

int perfmon_setupCounters(int number) {
    LOCKED;
    const struct hwl_group *group = number >= 0 ? hwl_group(number) : NULL;
    if (group == NULL) return -ENOENT;
    if (is_of_markers(number)) return 0;
    if (group->earlier.rows == 0) return -ENOMEM;
    if (is_running && number != hwl_active_group) perfmon_stopCounters();
    if (open_group != number) {
        open_group = -1;
        const int status = open_counters(HWL_OF_GROUP, group->argument, group->definition);
        if (status != 0) return status;
    }
    hwl_active_group = open_group = number;
    return 0;
}

int perfmon_startCounters(void) {
    LOCKED;
    if (is_of_markers(-1)) return 0;
    if (hwl_active_group < 0 || is_running) return -EINVAL;
    const int events = hwl_group(-1)->event_count;
    hwl_free_table(&since_start);
    hwl_free_table(&untaken);
    if (!hwl_make_table(&since_start, cpu_count, events, 0) ||
        !hwl_make_table(&untaken, cpu_count, events, 0))
        return -ENOMEM;
    memset(has_news, 0, cpu_count * sizeof *has_news);
    int status = perfmon_setupCounters(hwl_active_group);
    if (status == 0) status = hwl_tell_counters("start", HWL_OF_GROUP);
    if (status != 0) open_group = -1;
    is_running = status == 0;
    return status;
}

/* What a failure has lost makes every sum with it NaN. */
static int fetch(bool stops) {
    hwl_request("read");
    hwl_put_number(HWL_OF_GROUP);
    hwl_put_number(stops);
    const int status = hwl_ask();
    for (int thread = 0; thread < cpu_count; ++thread) {
        double *whole = hwl_row_to_change(&since_start, thread), *news = hwl_row_to_change(&untaken, thread);
        for (int i = 0; i < untaken.width; ++i) whole[i] = status == 0 ? hwl_take_number() : NAN;
        for (int i = 0; i < untaken.width; ++i) news[i] += status == 0 ? hwl_take_number() : NAN;
        has_news[thread] = status == 0;
    }
    return status;
}

static void take_news(struct hwl_group *group, int thread) {
    double *news = hwl_row_to_change(&untaken, thread);
    double *last = hwl_row_to_change(&group->last, thread), *total = hwl_row_to_change(&group->total, thread);
    for (int i = 0; i < untaken.width; ++i) {
        last[i] = news[i];
        news[i] = 0;
        total[i] = hwl_cell(&group->earlier, thread, i) + hwl_cell(&since_start, thread, i);
    }
    has_news[thread] = false;
    latest_thread = thread;
}

int perfmon_stopCounters(void) {
    LOCKED;
    if (is_of_markers(-1)) return 0;
    if (!is_running) return -EINVAL;
    struct hwl_group *group = hwl_group(-1);
    const int status = fetch(true);
    for (int thread = 0; thread < cpu_count; ++thread) take_news(group, thread);
    memcpy(group->earlier.values, group->total.values, (size_t)cpu_count * untaken.width * sizeof(double));
    is_running = false;
    open_group = -1;
    return status;
}

int perfmon_readGroupThreadCounters(int number, int thread) {
    /* A loop over the CPUs gets one reading. Between several, most of their counters would not have run. */
    enum { SAME_LOOP_NS = 200000 };
    LOCKED;
    if (is_of_markers(number)) return 0;
    if (!is_running || (number >= 0 && number != hwl_active_group) || thread < -1 || thread >= cpu_count)
        return -EINVAL;
    const bool is_in_loop =
        thread >= 0 && has_news[thread] && marker_nanoseconds() - latest_read_ns < SAME_LOOP_NS;
    const int status = is_in_loop ? 0 : fetch(false);
    for (int t = 0; t < cpu_count; ++t) {
        if (thread < 0 || t == thread) take_news(hwl_group(-1), t);
    }
    latest_read_ns = marker_nanoseconds();
    return status;
}

int perfmon_readGroupCounters(int number) {
    return perfmon_readGroupThreadCounters(number, -1);
}

int perfmon_readCounters(void) {
    return perfmon_readGroupThreadCounters(-1, -1);
}

int perfmon_readCountersCpu(int cpu) {
    LOCKED;
    int thread = 0;
    while (thread < cpu_count && cpus[thread] != cpu) ++thread;
    return perfmon_readGroupThreadCounters(-1, thread);
}

int perfmon_switchActiveGroup(int number) {
    LOCKED;
    const bool was_running = is_running;
    if (number >= 0 && is_of_markers(number)) {
        for (int left = perfmon_getNumberOfGroups(); left > 0 && perfmon_getIdOfActiveGroup() != number;
             --left)
            hwtally_marker_next_group();
    }
    const int status = perfmon_setupCounters(number);
    return status == 0 && was_running && !is_running ? perfmon_startCounters() : status;
}

#define OF_GROUP(answer)                         \
    LOCKED;                                      \
    struct hwl_group *group = hwl_group(number); \
    return group != NULL ? (answer) : NAN

double perfmon_getResult(int number, int event, int thread) {
    OF_GROUP(event < 0 ? NAN : hwl_cell(&group->total, thread, event + 1));
}

double perfmon_getLastResult(int number, int event, int thread) {
    OF_GROUP(event < 0 ? NAN : hwl_cell(&group->last, thread, event + 1));
}

double perfmon_getMetric(int number, int metric, int thread) {
    OF_GROUP(hwl_metric(group, &group->total, thread, metric));
}

double perfmon_getLastMetric(int number, int metric, int thread) {
    OF_GROUP(hwl_metric(group, &group->last, thread, metric));
}

double perfmon_getTimeOfGroup(int number) {
    OF_GROUP(hwl_cell(&group->total, latest_thread, 0));
}

double perfmon_getLastTimeOfGroup(int number) {
    OF_GROUP(hwl_cell(&group->last, latest_thread, 0));
}

int perfmon_getNumberOfThreads(void) {
    LOCKED;
    const char *list = cpus == NULL && is_of_markers(0) ? getenv("LIKWID_THREADS") : NULL;
    int count = list == NULL ? cpu_count : 1;
    for (; list != NULL && *list != '\0'; ++list) count += *list == ',';
    return count;
}

void perfmon_setVerbosity(int level) {
    hwl_verbosity = level;
}

/* The daemon has the tables of events and counters. */
int perfmon_init_maps(void) {
    return 0;
}

void perfmon_check_counter_map(int cpu) {
    (void)cpu;
}
