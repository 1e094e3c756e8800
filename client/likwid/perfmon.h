#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* The numbers of the helper's sessions. Those of energy meters follow. */
enum hwl_counters { HWL_OF_GROUP, HWL_OF_TRIAL, HWL_OF_METERS };

/* The action is "start" or "close". */
int hwl_tell_counters(const char *action, int number);

/* Then the markers' groups keep their numbers, and those that the program adds come after them. */
extern bool hwl_has_begun_markers;

#pragma GCC visibility pop
