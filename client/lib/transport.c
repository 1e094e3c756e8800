#include "client/lib/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "client/lib/fail.h"

/* What may pile up for a stream that is not being read. */
enum { stream_window = 256 << 10 };

/* False if the connection has failed. What the socket can't take stays. */
static bool flush(transport *link) {
    if (link->unsent_size == 0) return true;
    const ssize_t sent = send(link->socket, link->unsent, link->unsent_size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0) return errno == EAGAIN || errno == EINTR;
    link->unsent_size -= (size_t)sent;
    memmove(link->unsent, link->unsent + sent, link->unsent_size);
    return true;
}

/* A call's frames leave together, as each send wakes the daemon's threads. */
static ssize_t collect_bytes(nghttp2_session *http, const uint8_t *bytes, size_t size, int flags,
                             void *context) {
    (void)http, (void)flags;
    transport *link = context;
    if (link->unsent_size == sizeof link->unsent && !flush(link)) return NGHTTP2_ERR_CALLBACK_FAILURE;
    const size_t room = sizeof link->unsent - link->unsent_size, taken = size < room ? size : room;
    memcpy(link->unsent + link->unsent_size, bytes, taken);
    link->unsent_size += taken;
    return taken > 0 ? (ssize_t)taken : NGHTTP2_ERR_WOULDBLOCK;
}

static bool send_frames(transport *link) {
    return nghttp2_session_send(link->http) == 0 && flush(link);
}

static ssize_t give_request(nghttp2_session *http, int32_t stream, uint8_t *buffer, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)source, (void)context;
    grpc_call *call = nghttp2_session_get_stream_user_data(http, stream);
    if (call == NULL) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const size_t left = call->request_size - call->request_sent;
    const size_t size = left < room ? left : room;
    memcpy(buffer, call->request + call->request_sent, size);
    call->request_sent += size;
    if (size == left) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int take_header(nghttp2_session *http, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                       void *context) {
    (void)name_size, (void)value_size, (void)flags, (void)context;
    grpc_call *call = nghttp2_session_get_stream_user_data(http, frame->hd.stream_id);
    if (call != NULL) grpc_call_take_header(call, (const char *)name, (const char *)value);
    return 0;
}

static int take_data(nghttp2_session *http, uint8_t flags, int32_t stream, const uint8_t *bytes, size_t size,
                     void *context) {
    (void)flags, (void)context;
    nghttp2_session_consume_connection(http, size);
    grpc_call *call = nghttp2_session_get_stream_user_data(http, stream);
    if (call == NULL) return 0;
    grpc_call_take_bytes(call, bytes, size);
    call->unacknowledged += size;
    return 0;
}

static int take_end(nghttp2_session *http, int32_t stream, uint32_t error, void *context) {
    (void)context;
    grpc_call *call = nghttp2_session_get_stream_user_data(http, stream);
    if (call == NULL) return 0;
    call->has_ended = true;
    call->reset_code = error;
    return 0;
}

static int start_http(transport *link) {
    const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                               {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window}};
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    bool started = nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0;
    if (started) {
        nghttp2_session_callbacks_set_send_callback(callbacks, collect_bytes);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_end);
        nghttp2_option_set_no_auto_window_update(options, 1);
        started =
            nghttp2_session_client_new2(&link->http, callbacks, link, options) == 0 &&
            nghttp2_submit_settings(link->http, NGHTTP2_FLAG_NONE, settings, 2) == 0 &&
            nghttp2_session_set_local_window_size(link->http, NGHTTP2_FLAG_NONE, 0, 4 * stream_window) == 0;
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return started ? 0 : fail_out_of_memory();
}

static const char *remedy_for_connect(int cause) {
    switch (cause) {
        case ENOENT:
            return "start hwtally-accessd, and set HWTALLY_SOCKET to the path that its --socket names";
        case ECONNREFUSED:
            return "the daemon has ended: start it again, or remove its socket file";
        case EACCES:
            return "ask an admin for access to the socket and its folder";
        case EMFILE:
            return "raise the limit on open files (ulimit -n)";
        default:
            return "check HWTALLY_SOCKET, and that hwtally-accessd is running";
    }
}

/* In the place of a closed standard stream, it would get what the program prints. */
static int above_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static int connect_socket(transport *link, const char *path, int timeout_ms) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    errno = ENAMETOOLONG;
    if (strlen(path) < sizeof address.sun_path) {
        memcpy(address.sun_path, path, strlen(path) + 1);
        link->cancel_signal = above_streams(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
        if (link->cancel_signal >= 0)
            link->socket = above_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    }
    if (link->socket >= 0 &&
        setsockopt(link->socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        TEMP_FAILURE_RETRY(connect(link->socket, (const struct sockaddr *)&address, sizeof address)) == 0) {
        return 0;
    }
    const int cause = errno;
    char text[128];
    return fail(-ECONNREFUSED, remedy_for_connect(cause), "can't connect to the daemon at %s: %s", path,
                strerror_r(cause, text, sizeof text));
}

int transport_open(transport *link, const char *path, int timeout_ms) {
    *link = (transport){.socket = -1, .cancel_signal = -1, .owner = getpid()};
    int status = connect_socket(link, path, timeout_ms);
    if (status == 0) status = start_http(link);
    /* gRPC hangs up on a client that has not greeted it within two minutes. A failure shows in the first
     * call. */
    if (status == 0) send_frames(link);
    if (status != 0) transport_close(link);
    return status;
}

void transport_close(transport *link) {
    nghttp2_session_del(link->http);
    /* A forked child's copy of the socket would keep the sessions and leases. */
    if (link->socket >= 0 && link->owner == getpid()) shutdown(link->socket, SHUT_RDWR);
    if (link->socket >= 0) close(link->socket);
    if (link->cancel_signal >= 0) close(link->cancel_signal);
}

void transport_cancel(const transport *link) {
    const int saved = errno;
    if (link->owner == getpid()) eventfd_write(link->cancel_signal, 1);
    errno = saved;
}

uint32_t transport_most_calls(const transport *link) {
    return nghttp2_session_get_remote_settings(link->http, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

static int check_owner(const transport *link) {
    if (link->owner == getpid()) return 0;
    return fail(-EINVAL, "connect anew in the child",
                "the client belongs to the process that made it, before fork()");
}

static int fail_broken(const transport *link) {
    if (link->broken == ETIMEDOUT) {
        return fail(-ETIMEDOUT, "check that hwtally-accessd is not stopped, or have it restarted",
                    "the daemon did not answer, and seems to hang");
    }
    if (link->broken == EPROTO) {
        return fail(-EIO, "check that HWTALLY_SOCKET names the socket of hwtally-accessd",
                    "the peer does not speak gRPC");
    }
    return fail(-ECONNRESET, "check that hwtally-accessd is running, and see its log",
                "the daemon closed the connection");
}

static nghttp2_nv header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

int transport_begin(transport *link, grpc_call *call, const char *method, const ProtobufCMessage *request,
                    int timeout_ms) {
    const int status = grpc_call_init(call, request);
    if (status != 0) return status;
    if (check_owner(link) != 0) return -EINVAL;
    if (link->broken != 0) return fail_broken(link);

    char timeout[16]; /* a positive number of at most eight digits */
    if (timeout_ms < 100000000) {
        snprintf(timeout, sizeof timeout, "%dm", timeout_ms > 0 ? timeout_ms : 1);
    } else {
        snprintf(timeout, sizeof timeout, "%dS", timeout_ms / 1000 + 1);
    }
    call->has_deadline = timeout_ms >= 0;
    const nghttp2_nv headers[] = {header(":method", "POST"),
                                  header(":scheme", "http"),
                                  header(":path", method),
                                  header(":authority", "localhost"),
                                  header("content-type", "application/grpc"),
                                  header("te", "trailers"),
                                  header("grpc-timeout", timeout)};
    const size_t count = sizeof headers / sizeof headers[0] - (timeout_ms < 0 ? 1 : 0);
    const nghttp2_data_provider body = {.read_callback = give_request};
    const int32_t stream = nghttp2_submit_request(link->http, NULL, headers, count, &body, call);
    if (stream < 0)
        return fail(-ECONNRESET, "connect anew", "can't begin a call: %s", nghttp2_strerror(stream));
    call->stream_id = stream;
    return 0;
}

static void receive(transport *link) {
    uint8_t bytes[16384];
    const ssize_t size = recv(link->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        link->broken = ECONNRESET;
    } else if (size > 0 && nghttp2_session_mem_recv(link->http, bytes, (size_t)size) < 0) {
        link->broken = EPROTO;
    }
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int transport_wait(transport *link, grpc_call *call, bool message_is_enough, int timeout_ms) {
    if (check_owner(link) != 0) return -EINVAL;
    const int64_t deadline = timeout_ms < 0 ? INT64_MAX : now_ms() + timeout_ms;
    hang_watch_restart(&link->hang, now_ms());
    while (!call->has_ended && !(message_is_enough && grpc_call_has_message(call))) {
        if (link->broken != 0) return fail_broken(link);
        if (!grpc_call_has_message(call) && call->unacknowledged > 0) {
            nghttp2_session_consume_stream(link->http, call->stream_id, call->unacknowledged);
            call->unacknowledged = 0;
        }
        /* After a failed send, what the daemon sent before it went is still to be read. */
        const bool can_send = send_frames(link);
        if (call->has_ended) break; /* refused, after a GOAWAY */
        if (!nghttp2_session_want_read(link->http) && !nghttp2_session_want_write(link->http)) {
            link->broken = ECONNRESET;
            continue;
        }
        const bool wants_write =
            can_send && (link->unsent_size > 0 || nghttp2_session_want_write(link->http));
        struct pollfd watched[] = {{link->socket, (short)(wants_write ? POLLIN | POLLOUT : POLLIN), 0},
                                   {link->cancel_signal, POLLIN, 0}};
        const int64_t until = link->hang.next_look_ms < deadline ? link->hang.next_look_ms : deadline;
        const int64_t left = until - now_ms();
        const int ready = poll(watched, 2, !can_send || left < 0 ? 0 : until == INT64_MAX ? -1 : (int)left);
        eventfd_t cancellations = 0;
        if (watched[1].revents != 0 && eventfd_read(link->cancel_signal, &cancellations) == 0) {
            return fail(-ECANCELED, "repeat the call if it is still wanted", "the call was cancelled");
        }
        if ((ready == 0 && !can_send) || (ready < 0 && errno != EINTR)) {
            link->broken = ECONNRESET;
        } else if (ready == 0 && until < deadline) {
            if (hang_watch_finds_hang(&link->hang, now_ms())) link->broken = ETIMEDOUT;
        } else if (ready == 0) {
            return fail(-ETIMEDOUT, "check that hwtally-accessd is not stopped or overloaded",
                        "the daemon did not answer within %d ms", timeout_ms);
        } else if ((watched[0].revents & ~POLLOUT) != 0) {
            receive(link);
            hang_watch_restart(&link->hang, now_ms());
        }
    }
    return 0;
}

void transport_finish(transport *link, grpc_call *call) {
    if (call->stream_id != 0 && link->owner == getpid()) {
        nghttp2_session_set_stream_user_data(link->http, call->stream_id, NULL);
        if (!call->has_ended || call->local_failure != 0) {
            nghttp2_submit_rst_stream(link->http, NGHTTP2_FLAG_NONE, call->stream_id, NGHTTP2_CANCEL);
            if (link->broken == 0) send_frames(link);
        }
    }
    grpc_call_free(call);
}
