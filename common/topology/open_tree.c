#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/survey.h"

static const char source_remedy[] =
    "give a file from 'lstopo FILE.xml', or a description like 'pack:2 numa:1 l3:1 core:4 pu:2'";

/* hwloc would build a machine of any size, in a time that grows with its square, and recurse to any depth. */
enum { MOST_SYNTHETIC_CPUS = 16384, MOST_OBJECTS = 131072, LARGEST_XML = 64 << 20, DEEPEST_XML = 128 };

/* It compares each new object with all its siblings. */
enum { MOST_SYNTHETIC_CHILDREN = 1024 };

static int too_large(const char *source, int most, const char *what, struct problem *problem) {
    return problem_set(problem, -EINVAL, "describe a smaller machine",
                       "the topology '%.200s' has more than %d %s", source, most, what);
}

static int check_synthetic_size(const char *description, struct problem *problem) {
    double cpus = 1, objects = 1;
    bool is_too_wide = false;
    int nesting = 0;
    for (const char *next = description; *next != '\0'; ++next) {
        if (*next == '[') objects += cpus; /* memory, attached to each object of the level */
        nesting += (*next == '(' || *next == '[') - (*next == ')' || *next == ']');
        const bool starts_word = next == description || strchr(" \n:)]", next[-1]) != NULL;
        if (nesting != 0 || !starts_word || *next < '0' || *next > '9') continue;
        const unsigned long children = strtoul(next, NULL, 0);
        is_too_wide = is_too_wide || children > MOST_SYNTHETIC_CHILDREN;
        cpus *= (double)children;
        objects += cpus;
    }
    if (cpus > MOST_SYNTHETIC_CPUS) return too_large(description, MOST_SYNTHETIC_CPUS, "CPUs", problem);
    if (objects > MOST_OBJECTS) return too_large(description, MOST_OBJECTS, "objects", problem);
    return is_too_wide ? too_large(description, MOST_SYNTHETIC_CHILDREN, "children of one object", problem)
                       : 0;
}

static int check_xml_size(const char *text, const char *path, struct problem *problem) {
    int depth = 0, objects = 0;
    for (const char *next = text; *next != '\0' && depth <= DEEPEST_XML; ++next) {
        if (*next == '/' && next[1] == '>' && depth > 0) --depth;
        if (*next != '<' || next[1] == '?' || next[1] == '!') continue;
        depth += next[1] != '/' ? 1 : depth > 0 ? -1 : 0;
        objects += strncmp(next, "<object", strlen("<object")) == 0;
    }
    if (depth > DEEPEST_XML) return too_large(path, DEEPEST_XML, "levels", problem);
    return objects > MOST_OBJECTS ? too_large(path, MOST_OBJECTS, "objects", problem) : 0;
}

static int unreadable_xml(const char *path, struct problem *problem) {
    return problem_set(problem, -EINVAL, source_remedy, "'%.200s' is not a topology in hwloc's XML", path);
}

/* The first number of <topology version="3.0">; 0 if there is none. */
static long xml_version(const char *text) {
    const char *tag = strstr(text, "<topology");
    const char *version = tag != NULL ? strstr(tag, "version=") : NULL;
    const bool is_in_tag = version != NULL && version + strlen("version=") < tag + strcspn(tag, ">");
    return is_in_tag ? strtol(version + strlen("version=\""), NULL, 10) : 0;
}

/* Late releases of hwloc 2 read version 3 too, so this is said only once the installed one has refused. */
static int refused_xml(const char *path, long version, struct problem *problem) {
    if (version <= 2) return unreadable_xml(path, problem);
    return problem_set(
        problem, -EINVAL,
        "export it with that hwloc's 'lstopo --input FILE.xml --export-xml-flags v2 OLDER.xml'",
        "'%.200s' is in version %ld of hwloc's XML, and the hwloc here reads up to version 2", path, version);
}

/* hwloc's own reader takes only what hwloc writes, so this does what plain_text() does in C++. */
static void make_plain(char *text) {
    for (const char *next = text; *next != '\0'; ++next) {
        if (next[0] == '\xc2' && next[1] == '\xa0') {
            *text++ = ' ';
            ++next;
        } else if (next[0] != '\r' || next[1] != '\n') {
            *text++ = (char)(*next == '\r' ? '\n' : *next);
        }
    }
    *text = '\0';
}

/* saved has room for a last newline and a NUL. */
static int take_xml(hwloc_topology_t tree, char *saved, size_t size, const char *path, long *version,
                    struct problem *problem) {
    if (memchr(saved, '\0', size) != NULL) {
        return problem_set(problem, -EINVAL, "save it as UTF-8, or write it with 'lstopo FILE.xml'",
                           "'%.200s' is not a topology in UTF-8; the file likely has another encoding, such "
                           "as UTF-16, or is binary",
                           path);
    }
    memcpy(saved + size, "\n", sizeof "\n");
    make_plain(saved);
    const char *text = strchr(saved, '<'); /* past a byte order mark */
    const int status = text == NULL ? unreadable_xml(path, problem) : check_xml_size(text, path, problem);
    if (text == NULL || status != 0) return status;
    *version = xml_version(text);
    return hwloc.topology_set_xmlbuffer(tree, text, (int)strlen(text) + 1) == 0
               ? 0
               : refused_xml(path, *version, problem);
}

static int choose_xml(hwloc_topology_t tree, FILE *file, const char *path, long *version,
                      struct problem *problem) {
    char *saved = NULL;
    size_t size = 0;
    for (size_t room = 0; size == room && size <= LARGEST_XML;) {
        room = room >= LARGEST_XML / 2 ? LARGEST_XML + 1 : 2 * room + BUFSIZ;
        char *grown = realloc(saved, room + sizeof "\n");
        if (grown == NULL) {
            free(saved);
            return problem_out_of_memory(problem);
        }
        saved = grown;
        size += fread(saved + size, 1, room - size, file);
        if (size > 0 && saved[0] == '\0') break; /* such as /dev/zero */
    }
    const int status = size <= LARGEST_XML ? take_xml(tree, saved, size, path, version, problem)
                                           : problem_set(problem, -EINVAL, source_remedy,
                                                         "the topology '%.200s' is larger than %d MiB", path,
                                                         LARGEST_XML >> 20);
    free(saved);
    return status;
}

static int choose_source(hwloc_topology_t tree, const char *source, long *version, struct problem *problem) {
    FILE *file = fopen(source, "re");
    if (file != NULL) {
        const int status = choose_xml(tree, file, source, version, problem);
        fclose(file);
        return status;
    }
    if (errno == EACCES || strchr(source, '/') != NULL || strstr(source, ".xml") != NULL) {
        return problem_set(problem, -ENOENT, source_remedy, "can't read the topology '%.200s': %m", source);
    }
    const int status = check_synthetic_size(source, problem);
    if (status < 0) return status;
    if (hwloc.topology_set_synthetic(tree, source) == 0) return 0;
    return problem_set(problem, -EINVAL, source_remedy,
                       "'%.200s' is neither a file nor a synthetic topology of hwloc", source);
}

int open_tree(const struct topology_request *request, hwloc_topology_t *tree, struct problem *problem) {
    int status = load_hwloc(problem);
    if (status < 0) return status;
    if (hwloc.topology_init(tree) != 0) return problem_out_of_memory(problem);

    /* With the forbidden parts kept, domains have the same names inside a cpuset as outside. */
    const unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
    hwloc.topology_set_flags(*tree, flags);
    /* A call of its own: hwloc 2.4 lacks this flag, and would refuse the other with it. */
    if (!request->visit_cpus) hwloc.topology_set_flags(*tree, flags | TOPOLOGY_KEEPS_BINDING);
    hwloc.topology_set_icache_types_filter(*tree, HWLOC_TYPE_FILTER_KEEP_ALL);
    long version = 0; /* of an XML file */
    if (request->source != NULL) {
        hwloc.topology_set_type_filter(*tree, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
        status = choose_source(*tree, request->source, &version, problem);
    }
    if (status == 0 && hwloc.topology_load(*tree) != 0) {
        status = request->source != NULL
                     ? refused_xml(request->source, version, problem)
                     : problem_set(problem, -EIO, "mount /sys and /proc, and check any HWLOC_ variables",
                                   "hwloc can't read this machine's topology: %m");
    }
    if (status < 0) hwloc.topology_destroy(*tree);
    return status;
}
