#pragma once

#include <stddef.h>

/* Records the thread's error for hwtally_last_error() and returns code, a negative errno value. */
__attribute__((format(printf, 3, 4))) int fail(int code, const char *remedy, const char *cause_format, ...);

int fail_out_of_memory(void);
/* For a NULL where the named function needs a pointer. */
int fail_null_argument(const char *function);

/* What a later release may give a meaning is refused now, rather than ignored. */

/* Both return 0, or a failure that names the function. */
int check_flags(const char *function, unsigned long long flags, unsigned long long known);
/* Copies a record that starts with its size. A caller that was built for an earlier release passes less than
 * known_size, but at least first_size, and gets zeros for the rest. One for a later release may pass more, as
 * long as it asks for nothing by it. */
int copy_options(const char *function, const void *options, size_t first_size, void *known,
                 size_t known_size);

/* The size of a record up to the end of that field. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))
