/* The release, the configuration, and the ways of access, of which hwtally has one: its daemon. */
#include <stdlib.h>
#include <unistd.h>

#include "client/likwid/groups.h"
#include "client/likwid/helper.h"
#include "likwid.h"

enum { MOST_DOMAINS = 1024 };

static Likwid_Configuration configuration = {"", "", "", "", ACCESSMODE_DAEMON, 0, MOST_DOMAINS};

int likwid_getMajorVersion(void) {
    return 5;
}

int likwid_getMinorVersion(void) {
    return HWTALLY_LIKWID_LAYOUT;
}

/* Of the release whose header this one was compared with. */
int likwid_getBugfixVersion(void) {
    return (const int[]){2, 1, 2, 0, 1, 1}[HWTALLY_LIKWID_LAYOUT];
}

int likwid_getNvidiaSupport(void) {
    return 0;
}

int likwid_getRocmSupport(void) {
    return 0;
}

int likwid_getSysFeaturesSupport(void) {
    return 0;
}

/* Programs size their lists by it, and a list may name a CPU again. */
int likwid_getMaxSupportedThreads(void) {
    const int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    return cpus > 1024 ? cpus : 1024;
}

int likwid_getMaxSupportedSockets(void) {
    return MOST_DOMAINS;
}

int init_configuration(void) {
    return 0;
}

Configuration_t get_configuration(void) {
    LOCKED;
    configuration.maxNumThreads = likwid_getMaxSupportedThreads();
    return &configuration;
}

static void set_group_path(char *path) {
    LOCKED;
    free(hwtally_likwid_group_path);
    hwtally_likwid_group_path = path;
    configuration.groupPath = path != NULL ? path : "";
}

int destroy_configuration(void) {
    set_group_path(NULL);
    return 0;
}

int config_setGroupPath(const char *path) {
    char *whole = realpath(path, NULL);
    if (whole == NULL)
        return hwl_fail(-errno, "name a folder that has one for each CPU", "no group path: %m");
    set_group_path(whole);
    return 0;
}

void HPMmode(int mode) {
    (void)mode;
}

int HPMinit(void) {
    return 0;
}

int HPMaddThread(uint32_t cpu) {
    LOCKED;
    hwl_request("check");
    hwl_put_list(1, &(int){(int)cpu});
    return hwl_ask();
}

void HPMfinalize(void) {}
