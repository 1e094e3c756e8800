#include "common/topology/hwloc_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

/* The portable archive's copy has other names, for itself and its symbols, so that it never meets a
 * program's. */
#ifdef HWTALLY_PORTABLE
#define HWLOC_LIBRARY "hwtally-libhwloc.so.15"
#define HWLOC_PREFIX "hwtally_own_hwloc_"
#else
#define HWLOC_LIBRARY "libhwloc.so.15" /* the name of every hwloc 2 */
#define HWLOC_PREFIX "hwloc_"
#endif

struct hwloc_calls hwloc;

static struct phrase failure;

static void load_once(void) {
    void *library = dlopen(HWLOC_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (library == NULL) {
        failure = phrase_of("%s", dlerror());
        return;
    }
#define LOOK_UP(name) hwloc.name = (__typeof__(hwloc.name))dlsym(library, HWLOC_PREFIX #name)
#define REQUIRE(name) \
    if ((LOOK_UP(name)) == NULL) failure = phrase_of("it lacks hwloc_" #name);
    HWLOC_CALLS(REQUIRE)
    LOOK_UP(cpukinds_get_nr);
    LOOK_UP(cpukinds_get_info);
#undef REQUIRE
#undef LOOK_UP
}

int load_hwloc(struct problem *problem) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (failure.text[0] == '\0') return 0;
    return problem_set(problem, -ENOTSUP, "install hwloc 2.2 or a later 2.x (Debian: libhwloc15)",
                       "can't load hwloc: %s", failure.text);
}
