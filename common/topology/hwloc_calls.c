#include "common/topology/hwloc_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

struct hwloc_calls hwloc;

static struct phrase failure;

static void load_once(void) {
    void *library = dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_LOCAL); /* the name of every hwloc 2 */
    if (library == NULL) {
        failure = phrase_of("%s", dlerror());
        return;
    }
#define RESOLVE(name)                                                    \
    hwloc.name = (__typeof__(hwloc.name))dlsym(library, "hwloc_" #name); \
    if (hwloc.name == NULL) failure = phrase_of("it lacks hwloc_" #name);
    HWLOC_CALLS(RESOLVE)
#undef RESOLVE
}

int load_hwloc(struct problem *problem) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (failure.text[0] == '\0') return 0;
    return problem_set(problem, -ENOTSUP, "install hwloc 2.5 or a later 2.x (Debian: libhwloc15)",
                       "can't load hwloc: %s", failure.text);
}
