#include "client/pin/next.h"

#include <dlfcn.h>

#define QUOTE(name) #name,
static const char *const names[] = {HIDDEN_CALLS(QUOTE)};
static void *_Atomic addresses[HIDDEN_CALL_COUNT];

/* On x86-64, these have a first version that behaves otherwise. Before glibc 2.36, RTLD_NEXT gives that one.
 */
static const char *const present_versions[HIDDEN_CALL_COUNT] = {[HIDDEN_posix_spawn] = "GLIBC_2.15",
                                                                [HIDDEN_posix_spawnp] = "GLIBC_2.15",
                                                                [HIDDEN_timer_create] = "GLIBC_2.3.3",
                                                                [HIDDEN_lio_listio] = "GLIBC_2.4",
                                                                [HIDDEN_lio_listio64] = "GLIBC_2.4"};

static void *look_up(enum hidden_call call) {
    void *address = dlsym(RTLD_NEXT, names[call]);
    const bool is_outdated = present_versions[call] != NULL && address != NULL &&
                             address == dlvsym(RTLD_NEXT, names[call], "GLIBC_2.2.5");
    if (address == NULL || present_versions[call] != NULL) dlerror(); /* a failure is not the program's */
    return is_outdated ? dlvsym(RTLD_NEXT, names[call], present_versions[call]) : address;
}

void *hidden_call(enum hidden_call call) {
    void *address = addresses[call];
    if (address == NULL) addresses[call] = address = look_up(call);
    return address;
}

void find_hidden_calls(void) {
    for (int call = 0; call < HIDDEN_CALL_COUNT; ++call) hidden_call(call);
}
