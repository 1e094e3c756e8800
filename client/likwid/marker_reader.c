/* The regions of a marker file, with the metrics of the groups that the program has under the same numbers.
 */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/likwid/groups.h"
#include "client/likwid/helper.h"
#include "client/likwid/marker_file.h"
#include "likwid.h"

enum { MOST_GROUPS = 64, MOST_EVENTS = 4096 };

struct thread {
    int cpu, calls;
};

struct region {
    char *tag;
    int group;
    struct thread *threads;
    struct hwl_table table;
};

static struct region *regions;
static int region_count;
static uint32_t checksums[MOST_GROUPS];
static int checksum_count; /* 0 in a file of LIKWID's */

/* Moves past it. */
static bool take_number(char **text, double *number) {
    const char *start = *text;
    *number = strtod(start, text);
    return *text != start;
}

static bool take_numbers(char **text, double *numbers, int count, double least, double most) {
    for (int i = 0; i < count; ++i) {
        if (!take_number(text, numbers + i) || !(numbers[i] >= least && numbers[i] <= most)) return false;
    }
    return true;
}

/* Gives the number of regions, or -1. Only hwtally's files tell how many lines of threads follow. */
static int read_head(char *line, double *thread_lines) {
    double counts[3], sum = 0;
    if (!take_numbers(&line, counts, 3, 0, INT_MAX)) return -1;
    const int groups = counts[2] < MOST_GROUPS ? (int)counts[2] : MOST_GROUPS;
    for (checksum_count = 0; checksum_count < groups && take_numbers(&line, &sum, 1, 0, UINT32_MAX);)
        checksums[checksum_count++] = (uint32_t)sum;
    take_number(&line, thread_lines);
    return (int)counts[1];
}

static bool read_region(char *line) {
    char *tag = NULL, *dash = strrchr(line, '-'), *end = dash != NULL ? dash + 1 : NULL;
    double group = 0;
    if (strtol(line, &tag, 10) != region_count || *tag != ':' || dash == NULL || dash < tag ||
        !take_numbers(&end, &group, 1, 0, INT_MAX))
        return false;
    struct region *grown = realloc(regions, (region_count + 1) * sizeof *regions);
    if (grown == NULL) return false;
    regions = grown;
    regions[region_count] = (struct region){strndup(tag + 1, (size_t)(dash - tag - 1)), (int)group};
    return regions[region_count++].tag != NULL;
}

static bool read_thread(char *line) {
    enum { REGION, GROUP, CPU, CALLS, SECONDS, EVENTS, FIELDS };
    double fields[FIELDS];
    if (!take_numbers(&line, fields, FIELDS, -1, 1e19) || fields[REGION] < 0 ||
        fields[REGION] >= region_count || fields[CPU] > INT_MAX || fields[EVENTS] < 0 ||
        fields[EVENTS] > MOST_EVENTS)
        return false;
    struct region *region = &regions[(int)fields[REGION]];
    struct hwl_table *table = &region->table;
    if (table->rows > 0 && table->width != (int)fields[EVENTS] + 1) return false;
    table->width = (int)fields[EVENTS] + 1;
    struct thread *threads = realloc(region->threads, (table->rows + 1) * sizeof *threads);
    if (threads != NULL) region->threads = threads;
    double *values = realloc(table->values, (size_t)(table->rows + 1) * table->width * sizeof *values);
    if (values != NULL) table->values = values;
    if (threads == NULL || values == NULL) return false;
    threads[table->rows] =
        (struct thread){(int)fields[CPU], fields[CALLS] < INT_MAX ? (int)fields[CALLS] : INT_MAX};
    double *row = hwl_row_to_change(table, table->rows++);
    row[0] = fields[SECONDS];
    for (int i = 1; i < table->width; ++i) {
        if (!take_number(&line, row + i)) return false;
    }
    return true;
}

/* Gives the number of the first line that is wrong or missing; else 0. */
static int read_lines(FILE *file) {
    IN_C_LOCALE;
    char *line = NULL;
    size_t room = 0;
    int number = 1;
    double lacking = 0;
    const int announced = getline(&line, &room, file) > 0 ? read_head(line, &lacking) : -1;
    bool is_right = announced >= 0;
    while (is_right && (++number, getline(&line, &room, file) > 0)) {
        if (line[strspn(line, " \t\r\n")] != '\0')
            is_right = strchr(line, ':') ? read_region(line) : read_thread(line);
    }
    free(line);
    for (int i = 0; i < region_count; ++i) lacking -= regions[i].table.rows;
    return is_right && region_count == announced && lacking <= 0 ? 0 : number;
}

int perfmon_readMarkerFile(const char *path) {
    LOCKED;
    perfmon_destroyMarkerResults();
    if (path == NULL) return -EINVAL;
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return hwl_fail(-errno, "write it with LIKWID_MARKER_CLOSE first",
                        "can't read the marker file %s: %m", path);
    const int wrong_line = read_lines(file);
    fclose(file);
    if (wrong_line == 0) return region_count;
    perfmon_destroyMarkerResults();
    return hwl_fail(-EINVAL, "name a file that LIKWID_MARKER_CLOSE has written to its end",
                    "%s:%d: this is no line of a marker file", path, wrong_line);
}

void perfmon_destroyMarkerResults(void) {
    LOCKED;
    for (int i = 0; i < region_count; ++i) {
        free(regions[i].tag);
        free(regions[i].threads);
        hwl_free_table(&regions[i].table);
    }
    free(regions);
    regions = NULL;
    region_count = 0;
}

/* Whether the program's group of that number would give the file's values wrong names. */
static bool is_of_other_events(const struct region *region) {
    const struct hwl_group *group = hwl_group(region->group);
    if (group == NULL) return false;
    if (region->group >= checksum_count)
        return group->is_hwtallys || group->event_count != region->table.width - 1;
    uint32_t sum = 0;
    for (int i = 0; i < group->event_count; ++i) sum = checksum_with(sum, group->events[i].name);
    return sum != checksums[region->group] || group->event_count != region->table.width - 1;
}

#define OF_REGION(answer, otherwise)                                                        \
    LOCKED;                                                                                 \
    struct region *region = number >= 0 && number < region_count ? &regions[number] : NULL; \
    return region != NULL ? (answer) : (otherwise)

int perfmon_getNumberOfRegions(void) {
    LOCKED;
    return region_count;
}

int perfmon_getGroupOfRegion(int number) {
    OF_REGION(region->group, -EINVAL);
}

char *perfmon_getTagOfRegion(int number) {
    OF_REGION(region->tag, NULL);
}

int perfmon_getEventsOfRegion(int number) {
    OF_REGION(region->table.rows > 0 ? region->table.width - 1 : 0, -EINVAL);
}

int perfmon_getMetricsOfRegion(int number) {
    OF_REGION(perfmon_getNumberOfMetrics(region->group), -EINVAL);
}

int perfmon_getThreadsOfRegion(int number) {
    OF_REGION(region->table.rows, -EINVAL);
}

static int copy_cpus(const struct region *region, int room, int *cpus) {
    int count = 0;
    for (; cpus != NULL && count < room && count < region->table.rows; ++count)
        cpus[count] = region->threads[count].cpu;
    return count;
}

int perfmon_getCpulistOfRegion(int number, int room, int *cpus) {
    OF_REGION(copy_cpus(region, room, cpus), -EINVAL);
}

double perfmon_getTimeOfRegion(int number, int thread) {
    OF_REGION(hwl_cell(&region->table, thread, 0), NAN);
}

int perfmon_getCountOfRegion(int number, int thread) {
    OF_REGION(thread >= 0 && thread < region->table.rows ? region->threads[thread].calls : 0, -EINVAL);
}

double perfmon_getResultOfRegionThread(int number, int event, int thread) {
    OF_REGION(event < 0 || is_of_other_events(region) ? NAN : hwl_cell(&region->table, thread, event + 1),
              NAN);
}

double perfmon_getMetricOfRegionThread(int number, int metric, int thread) {
    OF_REGION(hwl_group(region->group) == NULL || is_of_other_events(region)
                  ? NAN
                  : hwl_metric(hwl_group(region->group), &region->table, thread, metric),
              NAN);
}
