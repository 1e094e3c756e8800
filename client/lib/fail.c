#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/fail.h"
#include "hwtally/error.h"

static _Thread_local struct {
    hwtally_error error;
    char cause[1024];
    char remedy[1024];
} latest;

int fail(int code, const char *remedy, const char *cause_format, ...) {
    va_list arguments;
    va_start(arguments, cause_format);
    vsnprintf(latest.cause, sizeof latest.cause, cause_format, arguments);
    va_end(arguments);
    snprintf(latest.remedy, sizeof latest.remedy, "%s", remedy);
    latest.error.code = code;
    return code;
}

int fail_out_of_memory(void) {
    return fail(-ENOMEM, "free some memory, or raise the limit on it", "out of memory");
}

int fail_null_argument(const char *function) {
    return fail(-EINVAL, "see the function's comment in its header", "%s() was given NULL", function);
}

const hwtally_error *hwtally_last_error(void) {
    latest.error.cause = latest.cause;
    latest.error.remedy = latest.remedy;
    return &latest.error;
}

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
