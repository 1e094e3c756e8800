/* Tells without a system call whether a thread's software counts have moved.
 *
 * Switches and migrations change the sequence number of the leader's page. A page fault sets off the alarm:
 * an event that writes one empty sample and then turns itself off, so that further faults cost nothing more.
 */
#pragma once

#include "client/marker/counter_page.h"

#pragma GCC visibility push(hidden)

struct fault_alarm {
    const volatile struct perf_event_mmap_page *page; /* NULL if the group counts no faults */
    int descriptor;
    uint64_t id;
    bool is_armed;
    uint64_t head;         /* of its samples, when it was armed */
    uint64_t credit;       /* for arming it */
    uint64_t spared_reads; /* beside other kernel groups, and not yet in the credit */
};

struct source;

/* Takes over the descriptor. False if it can't be spared, or mapped. */
bool hwm_open_alarm(struct fault_alarm *alarm, int descriptor);
void hwm_close_alarm(struct fault_alarm *alarm, bool is_forked_child);
/* Arms it if that pays. quiet_pairs have needed no read since the previous call. */
void hwm_arm_alarm(struct fault_alarm *alarm, uint64_t quiet_pairs);

static inline bool is_silent(const struct fault_alarm *alarm) {
    return alarm->page == NULL || (alarm->is_armed && alarm->page->data_head == alarm->head);
}

/* After a read() that began on that CPU: sets the source's registers_suffice. */
void hwm_resume_watch(struct source *source, int cpu, struct marker_slot *slots);

#pragma GCC visibility pop
