/* No library can be preloaded into a static program. Its threads are placed by a process beside it. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Has the next program that this process execs traced, by the plan in the environment. The process must have
 * one thread, and gains no child. False if the system forbids it, or another tracer is attached. */
bool start_tracer(const char *tracer_path, bool has_openmp);

#ifdef __cplusplus
}
#endif
