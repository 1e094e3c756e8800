/* gRPC's HTTP/2 over a UNIX socket, driven by the calling thread. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <sys/types.h>

#include "client/lib/grpc_call.h"
#include "client/lib/hang_watch.h"

typedef struct transport {
    int socket;
    int cancel_signal;
    nghttp2_session *http;
    pid_t owner;
    int broken; /* the errno value that ended the connection */
    hang_watch hang;
    size_t unsent_size;
    uint8_t unsent[4096];
} transport;

/* On failure nothing is left to close. */
int transport_open(transport *link, const char *path, int timeout_ms);
/* In a forked child, these two leave the parent's connection alone. */
void transport_close(transport *link);
void transport_cancel(const transport *link);
/* That the daemon takes at once; further ones wait. */
uint32_t transport_most_calls(const transport *link);

/* method is like "/hwtally.v1.Node/GetNode". A negative timeout means none. The call must stay where it is
 * until transport_finish(), which is due after a failure too. */
int transport_begin(transport *link, grpc_call *call, const char *method, const ProtobufCMessage *request,
                    int timeout_ms);
/* Until the call has ended or, if a message is enough, has one. */
int transport_wait(transport *link, grpc_call *call, bool message_is_enough, int timeout_ms);
/* Cancels the call if it is still open, and frees it. */
void transport_finish(transport *link, grpc_call *call);
