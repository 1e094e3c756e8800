#include "client/marker/side_client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/marker/memory.h"

static int connection = -1;
/* Once the daemon holds counters for it, the connection stays open, and no other can take its place. */
static bool is_kept;
/* So that a daemon that hangs delays the program only once. */
static int lasting_failure;
static struct side_answer answer;

static int open_connection(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, hwm_header->socket, sizeof address.sun_path - 1);
    const struct timeval patience = {.tv_sec = 20};
    connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0) return errno;
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) == 0 ? 0
                                                                                                     : errno;
}

static bool is_whole(enum side_action action, size_t size) {
    const size_t head = offsetof(struct side_reply, items);
    const size_t item = action == SIDE_LEND ? sizeof(struct side_counter) : sizeof(struct side_value);
    const size_t most = action == SIDE_LEND ? SIDE_MOST_COUNTERS : SIDE_MOST_EVENTS;
    return size >= head && answer.reply.count <= most && size == head + answer.reply.count * item;
}

static int exchange(const struct side_request *request) {
    /* A daemon that refuses the connection has said why before it hung up. */
    if (TEMP_FAILURE_RETRY(send(connection, request, sizeof *request, MSG_NOSIGNAL)) < 0 && errno != EPIPE)
        return errno;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof answer.descriptors)];
    } control;
    struct iovec data = {&answer.reply, sizeof answer.reply};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    if (size <= 0) return size == 0 ? ECONNRESET : errno;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights != NULL && rights->cmsg_type == SCM_RIGHTS) {
        answer.descriptor_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(answer.descriptors, CMSG_DATA(rights), answer.descriptor_count * sizeof(int));
    }
    if ((message.msg_flags & MSG_CTRUNC) != 0) return EMFILE;
    return is_whole(request->action, (size_t)size) ? 0 : EPROTO;
}

static void make_failure(int cause) {
    while (answer.descriptor_count > 0) close(answer.descriptors[--answer.descriptor_count]);
    answer.reply.has_failed = 1;
    answer.reply.flags = answer.reply.count = 0;
    if (cause == EMFILE) {
        strcpy(answer.reply.cause,
               "the program had no file descriptor left for the counters; raise ulimit -n");
        return;
    }
    snprintf(answer.reply.cause, sizeof answer.reply.cause,
             "the program could not reach the daemon at %.108s: %.60s", hwm_header->socket,
             strerror(cause == EAGAIN ? ETIMEDOUT : cause));
}

const struct side_answer *hwm_ask_daemon(enum side_action action, uint32_t tid, uint32_t group,
                                         uint32_t flags) {
    return hwm_send_request(
        (struct side_request){.action = action, .tid = tid, .group = group, .flags = flags});
}

const struct side_answer *hwm_send_request(struct side_request request) {
    request.format = SIDE_FORMAT;
    request.token = hwm_header->token;
    answer.descriptor_count = 0;
    int failure = lasting_failure;
    if (failure == 0 && connection < 0) failure = open_connection();
    if (failure == 0) failure = exchange(&request);
    if (failure != 0) make_failure(failure);
    answer.reply.cause[sizeof answer.reply.cause - 1] = '\0';

    if (failure != EMFILE) lasting_failure = failure;
    if (!answer.reply.has_failed &&
        (request.action >= SIDE_READ_PROCESS || (answer.reply.flags & SIDE_HELD) != 0))
        is_kept = true;
    /* The program has closed it, and the number may be one of its own by now. */
    if (failure == EBADF || failure == ENOTSOCK) connection = -1;
    if (connection >= 0 && (!is_kept || lasting_failure != 0)) {
        close(connection);
        connection = -1;
    }
    return &answer;
}

void hwm_forget_connection(void) {
    if (connection >= 0) close(connection);
    connection = -1;
    is_kept = false;
}
