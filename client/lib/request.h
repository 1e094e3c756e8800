#pragma once

#include <string.h>

#include "hwtally/v1/counters.pb-c.h"
#include "hwtally/v1/groups.pb-c.h"

/* A GroupSpec with the message that it may point to, so it must not be moved. It borrows its texts. */
typedef struct group_spec {
    Hwtally__V1__GroupSpec message;
    Hwtally__V1__GroupFile file;
} group_spec;

/* Without a text, name is that of a group or of events; with one, the path of its file. */
static inline void group_spec_init(group_spec *spec, const char *name, const char *text) {
    hwtally__v1__group_spec__init(&spec->message);
    hwtally__v1__group_file__init(&spec->file);
    if (text == NULL) {
        spec->message.source_case = HWTALLY__V1__GROUP_SPEC__SOURCE_NAME;
        spec->message.name = (char *)name;
        return;
    }
    spec->file.path = (char *)name;
    spec->file.text = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    spec->message.source_case = HWTALLY__V1__GROUP_SPEC__SOURCE_FILE;
    spec->message.file = &spec->file;
}

/* The root of an arena, which holds all that the message points to. */
struct hwtally_request {
    Hwtally__V1__OpenSessionRequest message;
    Hwtally__V1__CommandTarget command;
    Hwtally__V1__ProcessTarget process;
    Hwtally__V1__CpusTarget whole_cpus;
    Hwtally__V1__ProfileRequest profile;
};
