#include "client/likwid/groups.h"

#include <math.h>
#include <stdlib.h>

#include "client/likwid/helper.h"
#include "client/marker/for_liblikwid.h"
#include "likwid.h"

char *hwtally_likwid_group_path;
int hwl_active_group = -1;

static struct hwl_group **groups;
static int group_count;
static bool expects_own_groups;

bool hwl_make_table(struct hwl_table *table, int rows, int events, double value) {
    *table = (struct hwl_table){rows, events + 1, calloc((size_t)rows * (events + 1) + 1, sizeof(double))};
    if (table->values == NULL) table->rows = 0;
    for (int i = 0; i < table->rows * table->width; ++i) table->values[i] = i % table->width == 0 ? 0 : value;
    return table->values != NULL;
}

void hwl_free_table(struct hwl_table *table) {
    free(table->values);
    free(table->metrics);
    *table = (struct hwl_table){0};
}

double *hwl_row_to_change(struct hwl_table *table, int row) {
    free(table->metrics);
    table->metrics = NULL;
    return table->values + (size_t)row * table->width;
}

double hwl_cell(const struct hwl_table *table, int row, int column) {
    const bool exists = row >= 0 && row < table->rows && column >= 0 && column < table->width;
    return exists ? table->values[(size_t)row * table->width + column] : NAN;
}

double hwl_metric(const struct hwl_group *group, struct hwl_table *table, int row, int metric) {
    if (row < 0 || row >= table->rows || metric < 0 || metric >= group->metric_count) return NAN;
    if (table->metrics == NULL) {
        hwl_request("evaluate");
        hwl_put_text(group->definition);
        hwl_put_number(table->rows);
        for (int i = 0; i < table->rows * table->width; ++i) hwl_put_number(table->values[i]);
        const size_t count = (size_t)table->rows * group->metric_count;
        if (hwl_ask() != 0 || (table->metrics = calloc(count, sizeof(double))) == NULL) return NAN;
        for (size_t i = 0; i < count; ++i) table->metrics[i] = hwl_take_number();
    }
    return table->metrics[(size_t)row * group->metric_count + metric];
}

static void free_group(struct hwl_group *group) {
    hwl_free_table(&group->total);
    hwl_free_table(&group->last);
    hwl_free_table(&group->earlier);
    free(group->argument);
    free(group->texts);
    free((void *)group->definition);
    free(group->events);
    free((void *)group->metric_labels);
    free(group);
}

int hwl_add_group(const char *argument, const char *definition) {
    struct hwl_group **grown = realloc((void *)groups, (group_count + 1) * sizeof *groups);
    if (grown != NULL) groups = grown;
    struct hwl_group *group = grown != NULL ? calloc(1, sizeof *group) : NULL;
    if (group == NULL) return -ENOMEM;
    group->argument = argument != NULL ? strdup(argument) : NULL;
    group->definition = strdup(definition);
    group->texts = hwl_keep_reply();
    group->name = hwl_take_text();
    group->summary = hwl_take_text();
    group->description = hwl_take_text();
    group->is_hwtallys = hwl_take_int() != 0;
    group->event_count = hwl_take_int();
    group->metric_count = hwl_take_int();
    group->events = calloc(group->event_count + 1, sizeof *group->events);
    group->metric_labels = calloc(group->metric_count + 1, sizeof *group->metric_labels);
    if (group->events == NULL || group->metric_labels == NULL || group->definition == NULL) {
        free_group(group);
        return -ENOMEM;
    }
    for (int i = 0; i < group->event_count; ++i) {
        group->events[i].name = hwl_take_text();
        group->events[i].label = hwl_take_text();
        group->events[i].counter = hwl_take_text();
    }
    for (int i = 0; i < group->metric_count; ++i) group->metric_labels[i] = hwl_take_text();
    groups[group_count] = group;
    return group_count++;
}

void hwl_drop_groups(void) {
    while (group_count > 0) free_group(groups[--group_count]);
    free((void *)groups);
    groups = NULL;
    hwl_active_group = -1;
    expects_own_groups = false;
}

void hwl_use_marker_groups(void) {
    if (group_count > 0 || !hwtally_marker_is_active()) return;
    const char *definition = NULL;
    while ((definition = hwtally_marker_definition_(group_count)) != NULL) {
        hwl_request("group");
        hwl_put_text(definition);
        if (hwl_ask() != 0 || hwl_add_group(NULL, definition) < 0) return;
    }
}

void hwl_expect_own_groups(void) {
    expects_own_groups = true;
}

int perfmon_getNumberOfGroups(void) {
    LOCKED;
    if (!expects_own_groups) hwl_use_marker_groups();
    return group_count;
}

int perfmon_getIdOfActiveGroup(void) {
    LOCKED;
    if (hwl_active_group >= 0 || perfmon_getNumberOfGroups() == 0 || groups[0]->argument != NULL)
        return hwl_active_group;
    return hwtally_marker_is_active() ? hwtally_marker_group_() : 0;
}

struct hwl_group *hwl_group(int number) {
    if (number < 0) number = perfmon_getIdOfActiveGroup();
    return number >= 0 && number < perfmon_getNumberOfGroups() ? groups[number] : NULL;
}

/* Bindings size their lists by it, also in a run that nothing measures. */
int perfmon_getNumberOfEvents(int number) {
    LOCKED;
    const struct hwl_group *group = hwl_group(number);
    return group != NULL ? group->event_count : group_count == 0 ? 0 : -EINVAL;
}

int perfmon_getNumberOfMetrics(int number) {
    LOCKED;
    const struct hwl_group *group = hwl_group(number);
    return group != NULL ? group->metric_count : group_count == 0 ? 0 : -EINVAL;
}

#define TEXT_OF_GROUP(function, field)                      \
    char *function(int number) {                            \
        LOCKED;                                             \
        const struct hwl_group *group = hwl_group(number);  \
        return group != NULL ? (char *)group->field : NULL; \
    }
#define TEXT_OF_PART(function, count, field)                                                      \
    char *function(int number, int index) {                                                       \
        LOCKED;                                                                                   \
        const struct hwl_group *group = hwl_group(number);                                        \
        return group != NULL && index >= 0 && index < group->count ? (char *)group->field : NULL; \
    }

TEXT_OF_GROUP(perfmon_getGroupName, name)
TEXT_OF_GROUP(perfmon_getGroupInfoShort, summary)
TEXT_OF_GROUP(perfmon_getGroupInfoLong, description)
TEXT_OF_PART(perfmon_getEventName, event_count, events[index].label)
TEXT_OF_PART(perfmon_getCounterName, event_count, events[index].counter)
TEXT_OF_PART(perfmon_getMetricName, metric_count, metric_labels[index])

int perfmon_getGroups(char ***names, char ***summaries, char ***descriptions) {
    LOCKED;
    if (names == NULL || summaries == NULL || descriptions == NULL) return -EINVAL;
    hwl_request("groups");
    hwl_put_text(hwtally_likwid_group_path);
    const int status = hwl_ask();
    if (status != 0) return status;
    const int count = hwl_take_int();
    char ***const lists[] = {names, summaries, descriptions};
    bool has_memory = true;
    for (int l = 0; l < 3; ++l) has_memory &= (*lists[l] = calloc(count + 1, sizeof(char *))) != NULL;
    for (int i = 0; has_memory && i < 3 * count; ++i)
        has_memory = ((*lists[i % 3])[i / 3] = strdup(hwl_take_text())) != NULL;
    if (!has_memory) perfmon_returnGroups(count, *names, *summaries, *descriptions);
    return has_memory ? count : -ENOMEM;
}

void perfmon_returnGroups(int count, char **names, char **summaries, char **descriptions) {
    char **const lists[] = {names, summaries, descriptions};
    for (int l = 0; l < 3; ++l) {
        for (int i = 0; lists[l] != NULL && i < count; ++i) free(lists[l][i]);
        free((void *)lists[l]);
    }
}
