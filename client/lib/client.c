#include "client/lib/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/fail.h"
#include "proto/sockets.h"

enum { default_timeout_ms = 30000 };

const char *hwtally_default_socket(void) {
    const char *chosen = secure_getenv("HWTALLY_SOCKET");
    return chosen != NULL && *chosen != '\0' ? chosen : HWTALLY_DEFAULT_SOCKET;
}

int hwtally_connect(const char *socket_path, hwtally_client **client) {
    if (client == NULL) return fail_null_argument(__func__);
    *client = NULL;
    hwtally_client *made = calloc(1, sizeof *made);
    if (made == NULL) return fail_out_of_memory();
    made->timeout_ms = default_timeout_ms;
    const int status = transport_open(
        &made->link, socket_path != NULL ? socket_path : hwtally_default_socket(), made->timeout_ms);
    if (status != 0) {
        free(made);
        return status;
    }
    *client = made;
    return 0;
}

void hwtally_disconnect(hwtally_client *client) {
    if (client == NULL) return;
    while (client->sessions != NULL) session_forget(client->sessions);
    transport_close(&client->link);
    free(client);
}

void hwtally_client_set_timeout(hwtally_client *client, int milliseconds) {
    if (client != NULL) client->timeout_ms = milliseconds;
}

void hwtally_client_detect_hang(hwtally_client *client, int daemon_pid) {
    if (client != NULL) hang_watch_enable(&client->link.hang, client->link.socket, daemon_pid);
}

void hwtally_client_cancel(hwtally_client *client) {
    if (client != NULL) transport_cancel(&client->link);
}

int hwtally_client_descriptor(const hwtally_client *client) {
    return client == NULL ? fail_null_argument(__func__) : client->link.socket;
}

void hwtally_result_free(const void *result) {
    if (result != NULL) arena_free(arena_of_root(result));
}

static const char *const remedy = "check that the daemon is a release of hwtally-accessd";

int client_take_answer(grpc_call *call, const method *called, void *result) {
    if (!grpc_call_has_message(call)) return fail(-EIO, remedy, "the daemon's answer is missing");
    const ProtobufCBinaryData bytes = grpc_call_next_message(call);
    return result == NULL ? 0 : unpack_record(called, bytes, result);
}

/* To a reader of protobuf, a message that is absent is empty. */
static const ProtobufCMessage *first_field(arena *memory, const ProtobufCMessage *message) {
    const ProtobufCFieldDescriptor *field = message->descriptor->fields;
    const ProtobufCMessageDescriptor *type = field->descriptor;
    ProtobufCMessage *inner = *(ProtobufCMessage *const *)((const char *)message + field->offset);
    if (inner == NULL && (inner = arena_allocate(memory, type->sizeof_message)) != NULL)
        protobuf_c_message_init(type, inner);
    return inner;
}

int unpack_record(const method *called, ProtobufCBinaryData bytes, void *result) {
    arena *memory = arena_new(called->record_size);
    if (memory == NULL) return fail_out_of_memory();
    ProtobufCAllocator allocator = arena_allocator(memory);
    const ProtobufCMessage *message =
        protobuf_c_message_unpack(called->response, &allocator, bytes.len, bytes.data);
    void *record = arena_root(memory);
    if (message != NULL && called->is_wrapped) message = first_field(memory, message);
    if (message != NULL) called->fill(memory, message, record);
    if (message == NULL || arena_has_failed(memory)) {
        const int status =
            arena_has_failed(memory) ? fail_out_of_memory() : fail(-EIO, remedy, "the answer is malformed");
        arena_free(memory);
        return status;
    }
    memcpy(result, &record, sizeof record);
    return 0;
}

int client_call(hwtally_client *client, const method *called, const ProtobufCMessage *request, void *result) {
    if (result != NULL) memset(result, 0, sizeof(void *));
    if (client == NULL || (result == NULL && called->fill != NULL))
        return fail_null_argument(strrchr(called->path, '/') + 1);
    grpc_call call;
    int status = transport_begin(&client->link, &call, called->path, request, client->timeout_ms);
    if (status == 0) status = transport_wait(&client->link, &call, false, client->timeout_ms);
    if (status == 0) status = grpc_call_outcome(&call);
    if (status == 0) status = client_take_answer(&call, called, result);
    transport_finish(&client->link, &call);
    return status;
}
