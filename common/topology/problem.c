#include "common/topology/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int problem_set(struct problem *problem, int code, const char *remedy, const char *cause_format, ...) {
    va_list arguments;
    va_start(arguments, cause_format);
    vsnprintf(problem->cause, sizeof problem->cause, cause_format, arguments);
    va_end(arguments);
    snprintf(problem->remedy, sizeof problem->remedy, "%s", remedy);
    return code;
}

int problem_out_of_memory(struct problem *problem) {
    return problem_set(problem, -ENOMEM, "free some memory, or raise the limit on it", "out of memory");
}

struct phrase phrase_of(const char *format, ...) {
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

struct phrase phrase_of_cpus(hwtally_cpu_list list) {
    enum { room_for_range = 32 };
    struct phrase phrase = {"none"};
    char *end = phrase.text;
    for (size_t first = 0, last = 0; first < list.count; first = ++last) {
        if (end > phrase.text + sizeof phrase.text - room_for_range) {
            sprintf(end, ",...");
            break;
        }
        while (last + 1 < list.count && list.cpus[last + 1] == list.cpus[last] + 1) ++last;
        end += sprintf(end, "%s%d", first > 0 ? "," : "", list.cpus[first]);
        if (last > first) end += sprintf(end, "-%d", list.cpus[last]);
    }
    return phrase;
}
