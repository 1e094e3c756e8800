/* Why a call of this folder failed. */
#pragma once

#include "hwtally/topology_records.h"

struct problem {
    char cause[768];
    char remedy[512];
};

/* Sets the cause, and returns code: a negative errno value. */
__attribute__((format(printf, 4, 5))) int problem_set(struct problem *problem, int code, const char *remedy,
                                                      const char *cause_format, ...);
int problem_out_of_memory(struct problem *problem);

/* A short text to put into a message. */
struct phrase {
    char text[256];
};

__attribute__((format(printf, 1, 2))) struct phrase phrase_of(const char *format, ...);
/* Like "0-3,8"; ends in "..." if it is too long. */
struct phrase phrase_of_cpus(hwtally_cpu_list list);
