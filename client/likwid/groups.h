/* The groups that the program knows by number: those of its markers, and those that it has added. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set by config_setGroupPath(). Exported, so that the preloaded calls see the same one. */
extern __attribute__((visibility("default"))) char *hwtally_likwid_group_path;

#pragma GCC visibility push(hidden)

/* A row for each thread: its seconds, then each event's value. */
struct hwl_table {
    int rows;
    int width;
    double *values;
    double *metrics; /* row by row; NULL until they are asked for */
};

struct hwl_event {
    const char *name; /* the daemon's */
    const char *label;
    const char *counter;
};

struct hwl_group {
    char *argument; /* of perfmon_addEventSet(); NULL for one of the markers */
    void *texts;
    const char *definition, *name, *summary, *description;
    bool is_hwtallys; /* so its events are not those of LIKWID's group of that name */
    int event_count, metric_count;
    struct hwl_event *events;
    const char **metric_labels;
    struct hwl_table total, last;
    struct hwl_table earlier; /* the total at the latest stop */
};

/* NULL if there is none. A negative number means the active one. */
struct hwl_group *hwl_group(int number);
/* Takes the description from the reply. Gives its number, or a negative errno value. */
int hwl_add_group(const char *argument, const char *definition);
void hwl_drop_groups(void);
/* From now on the markers' groups come first, if markers are active. */
void hwl_use_marker_groups(void);
/* Until the groups are dropped, only that call brings those in. */
void hwl_expect_own_groups(void);
/* The one that the program has set up; -1 for none. */
extern int hwl_active_group;

/* Its values are the given one, and its times 0. False if memory is short. */
bool hwl_make_table(struct hwl_table *table, int rows, int events, double value);
void hwl_free_table(struct hwl_table *table);
/* For writing: it forgets the metrics. */
double *hwl_row_to_change(struct hwl_table *table, int row);
/* Both give NaN for what is not there. Column 0 has the seconds. */
double hwl_cell(const struct hwl_table *table, int row, int column);
double hwl_metric(const struct hwl_group *group, struct hwl_table *table, int row, int metric);

#pragma GCC visibility pop
