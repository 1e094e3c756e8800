/* The side socket, on which markers ask the daemon for counters, and profiles for rings; gRPC can't carry
 * descriptors.
 *
 * It is a SOCK_SEQPACKET socket beside the daemon's own. Each request gets one reply, which ends after its
 * last item. What the daemon holds for a connection is closed when that or the session ends.
 */
#pragma once

#include <stdint.h>

#define SIDE_SOCKET_SUFFIX ".side"

enum {
    SIDE_FORMAT = 1,
    SIDE_MOST_COUNTERS = 253, /* the descriptors that one message can carry */
    SIDE_MOST_EVENTS = 256,
    SIDE_NO_EVENT = 0xffff
};

enum side_action {
    /* Opens a group on one thread of the connected process, counting at once. Gives counters and descriptors.
     */
    SIDE_LEND,
    /* Closes what the daemon holds of that thread's counters, and frees its sockets. */
    SIDE_RELEASE,
    /* Selects a group for all threads of the connected process. Gives values: its totals over all its turns.
     */
    SIDE_READ_PROCESS,
    /* Gives values: the totals of the group's shared events on the request's sockets, or without any on those
     * that the thread may run on; and those sockets. The times are the mean of an event's counters. */
    SIDE_READ_SHARED,
    /* Makes the thread the one that reads these sockets for the region, until it is released. Gives the
     * sockets, or none if another thread has one of them. */
    SIDE_LOCK_SOCKETS,
    /* Gives the descriptor of a profile's ring, and the samplers that write to it; samples.h has their
     * format. The request's group is the place of the ring's CPU in the profile's list. */
    SIDE_TAKE_RING
};

enum side_flags {
    /* The daemon holds the counters, and only the leaders' descriptors are sent. It may do so unasked. */
    SIDE_HELD = 1,
    /* Leaves out the events that need a hardware counter. */
    SIDE_WITHOUT_HARDWARE = 2,
    /* In a reply: a group of the session has events that a socket shares. */
    SIDE_HAS_SHARING = 4,
    /* In a reply: the counters of each kind of core can be read in user space, while they are in registers
     * that every kind has. A thread that is moved just before the read would be killed by any other. */
    SIDE_COMMON_REGISTERS = 8,
    /* Asks for, and in a reply grants, one kernel group whose software counts stand still until the thread is
     * switched, which changes the leader's page, or has a page fault. Its clock is the cpu_time_event.
     * Among several groups, it is the one that can't be read in user space. */
    SIDE_WATCHED = 16,
    /* In such a reply: the last descriptor is a disabled event that writes an empty sample at each page
       fault. */
    SIDE_FAULT_ALARM = 32
};

/* Set in the event of a side_counter, above its place. */
enum side_event_flags {
    /* Not every kind of core counts it. */
    SIDE_ON_SOME_CORES = 0x8000,
    /* And it happens on the others too, unseen. */
    SIDE_UNSEEN_ELSEWHERE = 0x4000,
    /* It has no counter and no descriptor: its count is that of the item before. */
    SIDE_REPEATS = 0x2000,
    SIDE_EVENT_MASK = 0x1fff
};

/* The values of a side_counter's is_leader. Each further kind of core has the next. */
enum { SIDE_MEMBER, SIDE_LEADS_ON_ANY_CORE, SIDE_LEADS_ON_FIRST_KIND, SIDE_MOST_KINDS = 8 };

struct side_request {
    uint32_t format;
    uint32_t action;
    uint64_t token; /* from OpenSession */
    uint32_t tid;   /* in the caller's PID namespace */
    uint32_t group;
    uint32_t flags;
    uint32_t unused;
    uint64_t sockets; /* a bit for each that the session counts */
    uint64_t region;  /* a hash of its name */
};

/* Counters come kernel group by kernel group, each leader first. Several may add up to one event. */
struct side_counter {
    uint16_t event; /* its place in the group and flags, or SIDE_NO_EVENT */
    uint8_t is_leader;
    uint8_t is_user_readable; /* as far as its mapped page agrees */
};

struct side_value {
    uint32_t event;
    uint32_t is_energy; /* then it is as of the latest tick of the daemon's timer */
    uint64_t raw;
    uint64_t running_ns;
    uint64_t missed_ns;
};

/* The sources of samples that are no event of the group. */
enum { SIDE_CLOCK = SIDE_MOST_EVENTS, SIDE_STACKS };

struct side_sampler {
    uint64_t id;     /* that its samples carry */
    uint64_t period; /* 0 if each sample tells its own */
    uint32_t source; /* an event's place in the group, or one of the above */
    uint32_t unused;
};

struct side_reply {
    uint32_t has_failed;
    uint32_t flags;
    uint32_t count;
    uint32_t cpu_time_event; /* a task-clock that has no counter, since the first one's times give it */
    uint64_t sockets;
    uint64_t energy_period_ns;
    char cause[240]; /* of the failure, or of events being left out */
    union {
        struct side_counter counters[SIDE_MOST_COUNTERS];
        struct side_value values[SIDE_MOST_EVENTS];
        struct side_sampler samplers[SIDE_STACKS + 1];
    } items;
};
