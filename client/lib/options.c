#include "client/lib/options.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "client/lib/fail.h"

int check_flags(const char *function, unsigned long long flags, unsigned long long known) {
    if ((flags & ~known) == 0) return 0;
    return fail(-EINVAL, "give only flags of its header, or upgrade libhwtally",
                "%s() was given flags that it does not know: %#llx", function, flags & ~known);
}

int copy_options(const char *function, const void *options, size_t first_size, void *known,
                 size_t known_size) {
    const size_t size = *(const size_t *)options;
    bool is_understood = size >= first_size;
    for (size_t i = known_size; is_understood && i < size; ++i)
        is_understood = ((const char *)options)[i] == 0;
    if (!is_understood) {
        return fail(-EINVAL, "set size to the options' sizeof, and zero what you don't use",
                    "%s() was given options that it does not know", function);
    }
    memset(known, 0, known_size);
    memcpy(known, options, size < known_size ? size : known_size);
    return 0;
}
