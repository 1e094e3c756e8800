/* hwtally's markers, loaded at the first call. `stat -m` preloads LIKWID's calls into every process, and most
 * make none. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "client/marker/for_liblikwid.h"

#undef hwtally_marker_start
#undef hwtally_marker_stop

#define FOR_PUBLIC_CALLS(DO) DO(start) DO(stop) DO(register) DO(reset) DO(read) DO(next_group) DO(is_active)
#define FOR_OWN_CALLS(DO) DO(attach_) DO(detach_) DO(group_) DO(definition_) DO(event_of_) DO(visit_)
#define FOR_EACH_CALL(DO) FOR_PUBLIC_CALLS(DO) FOR_OWN_CALLS(DO)
#define DECLARE(name) static __typeof__(hwtally_marker_##name) *loaded_##name;
#define LOOK_UP(name) *(void **)&loaded_##name = dlsym(library, "hwtally_marker_" #name);

FOR_EACH_CALL(DECLARE)

/* The run path of this library leads to it. */
static void load(void) {
    const int saved_errno = errno;
    void *library = dlopen("libhwtally-marker.so.1", RTLD_NOW);
    if (library != NULL) {
        FOR_EACH_CALL(LOOK_UP)
    }
    errno = saved_errno;
}

int hwtally_marker_is_active(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded_is_active != NULL && loaded_is_active();
}

int hwtally_marker_next_group(void) {
    return hwtally_marker_is_active() ? loaded_next_group() : 0;
}

int hwtally_marker_read(const char *name, uint64_t *calls, double *seconds, double *values, size_t capacity) {
    if (seconds != NULL) *seconds = 0;
    return hwtally_marker_is_active() ? loaded_read(name, calls, seconds, values, capacity) : 0;
}

int hwtally_marker_attach_(const char *address) {
    return hwtally_marker_is_active() || (loaded_attach_ != NULL && loaded_attach_(address));
}

/* The rest are called only where markers are active. */

int hwtally_marker_start(const char *name) {
    return loaded_start(name);
}

int hwtally_marker_stop(const char *name) {
    return loaded_stop(name);
}

int hwtally_marker_register(const char *name) {
    return loaded_register(name);
}

int hwtally_marker_reset(const char *name) {
    return loaded_reset(name);
}

void hwtally_marker_detach_(void) {
    loaded_detach_();
}

int hwtally_marker_group_(void) {
    return loaded_group_();
}

const char *hwtally_marker_definition_(uint32_t group) {
    return loaded_definition_(group);
}

const char *hwtally_marker_event_of_(uint32_t group, size_t event) {
    return loaded_event_of_(group, event);
}

void hwtally_marker_visit_(void (*visit)(const struct hwm_totals *, void *), void *context) {
    loaded_visit_(visit, context);
}
