/* The process's connection to the daemon's side socket. Callers hold the lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/side_socket.h"

#pragma GCC visibility push(hidden)

struct side_answer {
    struct side_reply reply;
    size_t descriptor_count; /* the caller's to close */
    int descriptors[SIDE_MOST_COUNTERS];
};

/* The answer lasts until the next call. If there is none from the daemon, it is a failure that tells why. */
const struct side_answer *hwm_ask_daemon(enum side_action action, uint32_t tid, uint32_t group,
                                         uint32_t flags);
/* The same for any request; it gets its format and token here. */
const struct side_answer *hwm_send_request(struct side_request request);
/* In the child of a fork. */
void hwm_forget_connection(void);

#pragma GCC visibility pop
