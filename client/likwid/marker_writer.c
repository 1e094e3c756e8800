#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/likwid/marker_file.h"
#include "client/marker/for_liblikwid.h"

struct line {
    struct hwm_totals totals;
    int rank; /* of its CPU in LIKWID_THREADS */
    double values[];
};

struct lines {
    struct line **all;
    size_t count;
    bool lacks_memory;
};

static int rank_of(int cpu) {
    const char *list = getenv("LIKWID_THREADS");
    int rank = 0;
    for (char *end = NULL; list != NULL && strtol(list, &end, 10) != cpu; ++rank)
        list = *end == ',' ? end + 1 : NULL;
    return rank;
}

static void collect(const struct hwm_totals *totals, void *context) {
    struct lines *lines = context;
    if ((lines->count & (lines->count - 1)) == 0) {
        struct line **grown = realloc((void *)lines->all, (2 * lines->count + 1) * sizeof *grown);
        lines->lacks_memory |= grown == NULL;
        if (grown != NULL) lines->all = grown;
    }
    const size_t size = totals->event_count * sizeof(double);
    struct line *line = lines->lacks_memory ? NULL : malloc(sizeof *line + size);
    lines->lacks_memory = line == NULL;
    if (line == NULL) return;
    line->totals = *totals;
    line->rank = rank_of(totals->cpu);
    memcpy(line->values, totals->values, size);
    lines->all[lines->count++] = line;
}

static int compare_regions(const struct line *left, const struct line *right) {
    const int by_group = left->totals.group - right->totals.group;
    return by_group != 0 ? by_group : strcmp(left->totals.name, right->totals.name);
}

static int compare_lines(const void *left_place, const void *right_place) {
    const struct line *left = *(struct line *const *)left_place, *right = *(struct line *const *)right_place;
    const int by_region = compare_regions(left, right);
    if (by_region != 0) return by_region;
    return left->rank != right->rank ? left->rank - right->rank : left->totals.tid - right->totals.tid;
}

static bool starts_region(const struct lines *lines, size_t i) {
    return i == 0 || compare_regions(lines->all[i - 1], lines->all[i]) != 0;
}

static void print_head(const struct lines *lines, FILE *file) {
    size_t regions = 0, threads = 0, most_threads = 0;
    for (size_t i = 0; i < lines->count; ++i) {
        regions += starts_region(lines, i);
        threads = starts_region(lines, i) ? 1 : threads + 1;
        if (threads > most_threads) most_threads = threads;
    }
    uint32_t groups = 0;
    while (hwtally_marker_definition_(groups) != NULL) ++groups;
    fprintf(file, "%zu %zu %u", most_threads, regions, groups);
    for (uint32_t group = 0; group < groups; ++group) {
        uint32_t sum = 0;
        for (size_t event = 0; hwtally_marker_event_of_(group, event) != NULL; ++event)
            sum = checksum_with(sum, hwtally_marker_event_of_(group, event));
        fprintf(file, " %u", sum);
    }
    fprintf(file, " %zu\n", lines->count);
}

static void print_regions(const struct lines *lines, FILE *file) {
    int region = -1;
    for (size_t i = 0; i < lines->count; ++i) {
        const struct hwm_totals *totals = &lines->all[i]->totals;
        if (!starts_region(lines, i)) continue;
        fprintf(file, "%d:", ++region);
        for (const char *letter = totals->name; *letter != '\0'; ++letter)
            fputc(*letter == '\n' ? ' ' : *letter, file);
        fprintf(file, "-%d\n", totals->group);
    }
    region = -1;
    for (size_t i = 0; i < lines->count; ++i) {
        const struct hwm_totals *totals = &lines->all[i]->totals;
        region += starts_region(lines, i);
        fprintf(file, "%d %d %d %llu %.17g %d ", region, totals->group, totals->cpu,
                (unsigned long long)totals->calls, totals->seconds, totals->event_count);
        for (int event = 0; event < totals->event_count; ++event)
            fprintf(file, "%.17g ", lines->all[i]->values[event]);
        fputc('\n', file);
    }
}

static int print_file(const struct lines *lines, const char *path) {
    IN_C_LOCALE;
    FILE *file = fopen(path, "we");
    if (file == NULL) return -errno;
    print_head(lines, file);
    print_regions(lines, file);
    const bool has_failed = ferror(file) != 0;
    return fclose(file) != 0 || has_failed ? -errno : 0;
}

int hwl_write_marker_file(const char *path) {
    struct lines lines = {0};
    hwtally_marker_visit_(collect, &lines);
    if (lines.count > 0) qsort((void *)lines.all, lines.count, sizeof *lines.all, compare_lines);
    const int status = lines.lacks_memory ? -ENOMEM : print_file(&lines, path);
    for (size_t i = 0; i < lines.count; ++i) free(lines.all[i]);
    free((void *)lines.all);
    return status;
}
