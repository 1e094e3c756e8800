#pragma once

#include "client/lib/arena.h"
#include "client/lib/transport.h"
#include "hwtally/session.h"
#include "hwtally/v1/groups.pb-c.h"

struct hwtally_client {
    transport link;
    int timeout_ms;
    char arch[64];             /* empty for the node's own */
    hwtally_session *sessions; /* a linked list */
};

/* Fills a record from a message, allocating in the arena. */
typedef void record_filler(arena *memory, const void *message, void *record);

/* A call of the API, and the record that its answer becomes. */
typedef struct method {
    const char *path;
    const ProtobufCMessageDescriptor *response;
    size_t record_size;
    record_filler *fill; /* NULL if the answer is empty */
    bool is_wrapped;     /* the record is made of the answer's first field */
} method;

/* For the answer hwtally.v1.NAME_response, which fill_RECORD() turns into a hwtally_RECORD. */
#define METHOD(path, name, record, ...)                                                             \
    {                                                                                               \
        "/hwtally.v1." path, &hwtally__v1__##name##_response__descriptor, sizeof(hwtally_##record), \
            fill_##record, __VA_ARGS__                                                              \
    }

/* result is the address of a pointer to the method's record, or NULL if the answer is empty. */
int client_call(hwtally_client *client, const method *called, const ProtobufCMessage *request, void *result);
/* The same for the next message of a call in progress. */
int client_take_answer(grpc_call *call, const method *called, void *result);
/* The same for a message's bytes; -EIO if they are malformed. */
int unpack_record(const method *called, ProtobufCBinaryData bytes, void *result);

/* Frees a session without telling the daemon. */
void session_forget(hwtally_session *session);
