#include "client/pin/next.h"

#include <dlfcn.h>

#define QUOTE(name) #name,
static const char *const names[] = {HIDDEN_CALLS(QUOTE)};
static void *_Atomic addresses[HIDDEN_CALL_COUNT];

void *hidden_call(enum hidden_call call) {
    void *address = addresses[call];
    if (address == NULL) addresses[call] = address = dlsym(RTLD_NEXT, names[call]);
    return address;
}

void find_hidden_calls(void) {
    for (int call = 0; call < HIDDEN_CALL_COUNT; ++call) hidden_call(call);
}
