/* What a program's file tells about how its threads can be placed. Safe after vfork() and in handlers. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum openmp_runtime { OPENMP_NONE, OPENMP_GNU, OPENMP_LLVM };

/* Finds a runtime that was linked in, stripped or not, by the names of its settings. */
enum openmp_runtime openmp_runtime_in(const void *data, size_t size);

struct program_file {
    bool found;
    /* Why no library can be preloaded into it, like "is statically linked"; NULL if one can. */
    const char *obstacle;
    /* With an obstacle: whether it has an OpenMP runtime, which places its team by itself. */
    bool has_openmp;
    /* With an obstacle: whether it is certain to start no thread and no process, so that one CPU will do. */
    bool runs_alone;
    /* With an obstacle: whether it is written in Go, whose threads take no slots anyway. */
    bool is_go;
    /* With an obstacle: whether the tracer would place all its threads rightly. */
    bool suits_tracer;
    char path[PATH_MAX]; /* where it was found */
};

/* search: look for a name without a slash in PATH. A script or an unreadable file has no obstacle. */
struct program_file inspect_program(const char *name, bool search);

/* Completes a warning that starts with the program's name and the obstacle. */
extern const char obstacle_consequence[];
/* Completes one that starts with the name of a program that suits the tracer, but runs without it. */
const char *untraced_consequence(bool follows_places);

#ifdef __cplusplus
}
#endif
