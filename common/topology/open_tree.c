#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/survey.h"

static const char source_remedy[] =
    "give a file from 'lstopo FILE.xml', or a description like 'pack:2 numa:1 l3:1 core:4 pu:2'";

/* hwloc would build a machine of any size, in a time that grows with its square. */
enum { MOST_SYNTHETIC_CPUS = 16384 };

static bool is_too_large(const char *description) {
    double cpus = 1;
    int nesting = 0;
    for (const char *next = description; *next != '\0'; ++next) {
        nesting += (*next == '(' || *next == '[') - (*next == ')' || *next == ']');
        const bool starts_word = next == description || strchr(" \n:)]", next[-1]) != NULL;
        if (nesting == 0 && starts_word && *next >= '0' && *next <= '9')
            cpus *= (double)strtoul(next, NULL, 0);
    }
    return cpus > MOST_SYNTHETIC_CPUS;
}

static int unreadable_xml(const char *path, struct problem *problem) {
    return problem_set(problem, -EINVAL, source_remedy, "'%.200s' is not a topology in hwloc's XML", path);
}

/* hwloc's own reader takes only what hwloc writes: no byte order mark, and no carriage returns. */
static int choose_xml(hwloc_topology_t tree, FILE *file, const char *path, struct problem *problem) {
    enum { MOST_BYTES = 1 << 28 };
    char *text = NULL;
    size_t size = 0;
    FILE *copy = open_memstream(&text, &size);
    if (copy == NULL) return problem_out_of_memory(problem);
    bool has_begun = false;
    for (int count = 0, byte, last = 0; count < MOST_BYTES && (byte = getc_unlocked(file)) > 0; ++count) {
        has_begun = has_begun || byte == '<';
        if (has_begun && (byte != '\n' || last != '\r')) putc_unlocked(byte == '\r' ? '\n' : byte, copy);
        last = byte;
    }
    fputc('\n', copy);
    int status = fclose(copy) == 0 ? 0 : problem_out_of_memory(problem);
    if (status == 0 && (!has_begun || hwloc.topology_set_xmlbuffer(tree, text, (int)size + 1) != 0)) {
        status = unreadable_xml(path, problem);
    }
    free(text);
    return status;
}

static int choose_source(hwloc_topology_t tree, const char *source, struct problem *problem) {
    FILE *file = fopen(source, "re");
    if (file != NULL) {
        const int status = choose_xml(tree, file, source, problem);
        fclose(file);
        return status;
    }
    if (errno == EACCES || strchr(source, '/') != NULL || strstr(source, ".xml") != NULL) {
        return problem_set(problem, -ENOENT, source_remedy, "can't read the topology '%.200s': %m", source);
    }
    if (is_too_large(source)) {
        return problem_set(problem, -EINVAL, "describe a smaller machine",
                           "the topology '%.200s' has more than %d CPUs", source, MOST_SYNTHETIC_CPUS);
    }
    if (hwloc.topology_set_synthetic(tree, source) == 0) return 0;
    return problem_set(problem, -EINVAL, source_remedy,
                       "'%.200s' is neither a file nor a synthetic topology of hwloc", source);
}

int open_tree(const struct topology_request *request, hwloc_topology_t *tree, struct problem *problem) {
    int status = load_hwloc(problem);
    if (status < 0) return status;
    if (hwloc.topology_init(tree) != 0) return problem_out_of_memory(problem);

    /* With the forbidden parts kept, domains have the same names inside a cpuset as outside. */
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
    if (!request->visit_cpus) flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
    hwloc.topology_set_flags(*tree, flags);
    hwloc.topology_set_icache_types_filter(*tree, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (request->source != NULL) {
        hwloc.topology_set_type_filter(*tree, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
        status = choose_source(*tree, request->source, problem);
    }
    if (status == 0 && hwloc.topology_load(*tree) != 0) {
        status = request->source != NULL
                     ? unreadable_xml(request->source, problem)
                     : problem_set(problem, -EIO, "mount /sys and /proc, and check any HWLOC_ variables",
                                   "hwloc can't read this machine's topology: %m");
    }
    if (status < 0) hwloc.topology_destroy(*tree);
    return status;
}
