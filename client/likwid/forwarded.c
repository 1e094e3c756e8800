/* The calls that hwtally does not have. So that a program which makes them goes on working with this library
 * in front, they go to an installed LIKWID of the same release. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/likwid/helper.h"
#include "likwid.h"

#define TEXT_OF(word) #word
#define SONAME_OF(minor) "liblikwid.so.5." TEXT_OF(minor)

static void *open_if_likwids(const char *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/" SONAME_OF(HWTALLY_LIKWID_LAYOUT), folder);
    void *library = dlopen(path, RTLD_LAZY | RTLD_DEEPBIND);
    if (library == NULL || dlsym(library, "hwtally_likwid_region_id") == NULL) return library;
    dlclose(library);
    return NULL;
}

/* In the folders that the loader searches for the program. */
static void *open_likwid(void) {
    void *program = dlopen(NULL, RTLD_LAZY), *library = NULL;
    Dl_serinfo size;
    Dl_serinfo *folders = dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(size.dls_size) : NULL;
    if (folders != NULL) *folders = size;
    if (folders != NULL && dlinfo(program, RTLD_DI_SERINFO, folders) == 0) {
        const Dl_serpath *folder = folders->dls_serpath;
        for (unsigned i = 0; library == NULL && i < folders->dls_cnt; ++i)
            library = open_if_likwids(folder[i].dls_name);
    }
    free(folders);
    if (library == NULL) library = open_if_likwids("/usr/local/lib");
    /* The program's calls of these have gone to ours. */
    const char *const preparations[] = {"init_configuration", "topology_init", "numa_init", "affinity_init"};
    for (size_t i = 0; library != NULL && i < sizeof preparations / sizeof *preparations; ++i) {
        void (*prepare)(void) = NULL;
        *(void **)&prepare = dlsym(library, preparations[i]);
        if (prepare != NULL) prepare();
    }
    return library;
}

/* On x86-64 and Arm, these registers hold the arguments of every one of them. */
typedef long any_call(long, long, long, long, long, long, double, double);

static any_call *likwids(const char *name) {
    static void *library;
    LOCKED;
    if (library == NULL) library = open_likwid();
    any_call *call = NULL;
    if (library != NULL) *(void **)&call = dlsym(library, name);
    if (call == NULL)
        hwl_fail(0, "install LIKWID's " SONAME_OF(HWTALLY_LIKWID_LAYOUT) " too",
                 "hwtally's liblikwid lacks %s()", name);
    return call;
}

#define FORWARD(name, failure)                                                                       \
    __attribute__((visibility("default"))) long name(long a, long b, long c, long d, long e, long f, \
                                                     double x, double y) {                           \
        any_call *call = likwids(#name);                                                             \
        return call != NULL ? call(a, b, c, d, e, f, x, y) : (failure);                              \
    }
#define WITH_STATUS(name) FORWARD(name, -ENOTSUP)
#define WITH_POINTER(name) FORWARD(name, 0)

WITH_STATUS(cpuFeatures_init)
WITH_STATUS(cpuFeatures_print)
WITH_STATUS(cpuFeatures_get)
WITH_STATUS(cpuFeatures_enable)
WITH_STATUS(cpuFeatures_disable)
WITH_STATUS(memsweep_domain)
WITH_STATUS(memsweep_threadGroup)
WITH_STATUS(numa_membind)
WITH_STATUS(numa_setInterleaved)
WITH_STATUS(numa_setMembind)
WITH_STATUS(power_read)
WITH_STATUS(power_tread)
WITH_STATUS(power_limitSet)
WITH_STATUS(thermal_tread)
WITH_STATUS(perfgroup_new)
WITH_STATUS(perfgroup_addEvent)
WITH_STATUS(perfgroup_removeEvent)
WITH_STATUS(perfgroup_addMetric)
WITH_STATUS(perfgroup_removeMetric)
WITH_STATUS(perfgroup_customGroup)
WITH_STATUS(perfgroup_readGroup)
WITH_STATUS(perfgroup_mergeGroups)
WITH_STATUS(perfgroup_getGroups)
WITH_STATUS(perfgroup_setGroupName)
WITH_STATUS(perfgroup_setShortInfo)
WITH_STATUS(perfgroup_setLongInfo)
WITH_STATUS(perfgroup_returnEventStr)
WITH_STATUS(perfgroup_returnGroupName)
WITH_STATUS(perfgroup_returnShortInfo)
WITH_STATUS(perfgroup_returnLongInfo)
WITH_STATUS(perfgroup_returnGroup)
WITH_STATUS(perfgroup_returnGroups)
WITH_POINTER(cpuFeatures_name)
WITH_POINTER(perfgroup_getEventStr)
WITH_POINTER(perfgroup_getGroupName)
WITH_POINTER(perfgroup_getShortInfo)
WITH_POINTER(perfgroup_getLongInfo)
WITH_POINTER(luaopen_liblikwid)
