/* LIKWID's marker file:
 *
 *   THREADS REGIONS GROUPS
 *   REGION:TAG-GROUP                                  for each region
 *   REGION GROUP CPU CALLS SECONDS EVENTS VALUE...    for each of its threads
 *
 * It does not name the events, and hwtally's groups have others than LIKWID's. So our first line goes on with
 * a checksum of each group's events, which LIKWID's reader ignores.
 */
#pragma once

#include <locale.h>
#include <stdint.h>

/* Start with 0, and add each event's name. */
static inline uint32_t checksum_with(uint32_t sum, const char *name) {
    do sum = (sum ^ (unsigned char)*name) * 16777619U + 1;
    while (*name++ != '\0');
    return sum;
}

static inline void restore_locale(const locale_t *before) {
    freelocale(uselocale(*before));
}
/* Until the block ends, the calling thread writes and reads numbers with a point. */
#define IN_C_LOCALE                                                          \
    __attribute__((cleanup(restore_locale), unused)) const locale_t before = \
        uselocale(newlocale(LC_ALL_MASK, "C", NULL))

/* Only where markers are active. Gives 0 or a negative errno value. */
__attribute__((visibility("hidden"))) int hwl_write_marker_file(const char *path);
