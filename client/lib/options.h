/* What a later release may give a meaning is refused now, rather than ignored. */
#pragma once

#include <stddef.h>

/* Both return 0, or a failure that names the function. */
int check_flags(const char *function, unsigned long long flags, unsigned long long known);
/* Copies a record that starts with its size. A caller that was built for an earlier release passes less than
 * known_size, but at least first_size, and gets zeros for the rest. One for a later release may pass more, as
 * long as it asks for nothing by it. */
int copy_options(const char *function, const void *options, size_t first_size, void *known,
                 size_t known_size);

/* The size of a record up to the end of that field. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))
