#pragma once

#include "hwtally/v1/counters.pb-c.h"

/* The root of an arena, which holds all that the message points to. */
struct hwtally_request {
    Hwtally__V1__OpenSessionRequest message;
    Hwtally__V1__CommandTarget command;
    Hwtally__V1__ProcessTarget process;
    Hwtally__V1__CpusTarget whole_cpus;
    Hwtally__V1__ProfileRequest profile;
};
