#include "client/pin/next.h"

struct hidden_calls hidden_calls;

void find_hidden_calls(void) {
#define FIND(name) (void)NEXT(name);
    HIDDEN_CALLS(FIND)
#undef FIND
}
