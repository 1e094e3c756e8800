/* Where one recorder gets the counts of one group from. */
#pragma once

#include <sys/types.h>

#include "client/marker/counter_page.h"
#include "client/marker/memory.h"
#include "client/marker/watch.h"
#include "proto/side_socket.h"

#pragma GCC visibility push(hidden)

enum source_kind {
    SOURCE_NONE,    /* no events, or they could not be had */
    SOURCE_KERNEL,  /* counters that the daemon has lent to this thread */
    SOURCE_DAEMON,  /* counters on all threads, which the daemon reads */
    SOURCE_ACCOUNT, /* getrusage, where perf_event is denied */
    SOURCE_LOST
};

/* A group's read() gives the number of counters and the two times, then the counts. */
enum { READ_HEAD = 3 };

/* Counters that one read() gives. */
struct kernel_group {
    int descriptor;
    uint32_t count;
    bool is_user_readable;
    int kind;         /* of core on which it counts; -1 for any */
    uint64_t *values; /* at the latest read, like the times */
    struct counter_times times;
    struct counter_times added; /* to the times by that read */
    bool is_fresh;              /* that read has had it from its registers */
    /* It was off the counters, or is watched. So its counts stay as they are until its leader's page changes,
     * or the alarm that had this head goes off. */
    bool is_parked;
    uint32_t parked_sequence;
    uint64_t parked_head;
};

/* Of a slot whose counters are each on one kind of core. */
struct slot_kinds {
    uint8_t kinds; /* a bit for each that has one */
    uint8_t is_on_some_cores;
    uint8_t is_unseen_elsewhere;
};

struct source {
    enum source_kind kind;
    uint32_t group;
    pid_t tid; /* 0 for all threads */
    uint32_t flags;
    uint32_t slot_count;
    uint32_t shared_count; /* the last of the slots */
    bool has_sharing;      /* in any group of the session */
    struct marker_track *track;

    size_t kernel_group_count;
    struct kernel_group *kernel_groups;
    size_t counter_count;
    struct counter *counters;
    uint64_t *buffer;
    uint64_t *values; /* of all counters */
    /* On a hybrid CPU. */
    struct slot_kinds *slot_kinds;
    uint32_t latest_kinds; /* a bit for each on which the thread was last seen */
    bool is_pinned;
    /* Its software events are watched. In a single kernel group, they follow those in registers. */
    bool is_watched;
    size_t register_count;
    struct fault_alarm alarm;
    /* After a read: until the first counter's page changes or the alarm goes off, the registers alone give
     * the counts. */
    bool registers_suffice;
    /* One read() of the first descriptor is all that it ever takes, and gives the slots in order. */
    bool one_read_suffices;
};

/* Never fails; the track tells what could not be had. The caller holds the lock. */
void hwm_source_open(struct source *source, struct marker_track *track, uint32_t group,
                     const struct marker_thread *thread);
void hwm_source_set_enabled(struct source *source, bool enabled);
/* Brings the slots up to date, counts and times. For all threads, the caller holds the lock. */
void hwm_source_read(struct source *source, struct marker_slot *slots);
/* The caller holds the lock. The child of a fork has the descriptors, but no mappings and no connection. */
void hwm_source_close(struct source *source, bool is_forked_child);
/* In the child of a fork. */
void hwm_forget_hardware_owner(void);

/* For the two kinds that have files of their own. The reads return why they failed, or NULL. */
void hwm_borrow_counters(struct source *source);
const char *hwm_read_counters(struct source *source, struct marker_slot *slots);
/* Adds what the latest read has found to the slots of events that are counted kind by kind. */
void hwm_add_by_kinds(struct source *source, struct marker_slot *slots);
void hwm_close_counters(struct source *source, bool is_forked_child);
void hwm_read_account(const struct source *source, struct marker_slot *slots);

/* Events that a socket shares. A region is known by the hash of its name. Only the first needs the lock. */
void hwm_open_shared(struct source *source);
bool hwm_lock_sockets(struct source *source, uint64_t region);
void hwm_read_shared(struct source *source, struct marker_slot *slots);

/* The event's slot, which it gets now if it has none; MARKER_SLOT_NONE if the group has no such event. */
uint16_t hwm_slot_for(struct source *source, uint64_t event);
/* Gives the cause if the reply does not have that many values; else NULL. */
const char *hwm_take_values(const struct side_reply *reply, uint32_t count, struct marker_slot *slots);
void hwm_explain(struct source *source, const char *cause);
void hwm_lose(struct source *source, const char *cause);

#pragma GCC visibility pop
