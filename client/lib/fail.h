#pragma once

/* Records the thread's error for hwtally_last_error() and returns code, a negative errno value. */
__attribute__((format(printf, 3, 4))) int fail(int code, const char *remedy, const char *cause_format, ...);

int fail_out_of_memory(void);
/* For a NULL where the named function needs a pointer. */
int fail_null_argument(const char *function);
