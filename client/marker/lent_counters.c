/* Counters that the daemon has opened on this thread and handed over. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/marker/side_client.h"
#include "client/marker/source.h"

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

void hwm_close_counters(struct source *source, bool is_forked_child) {
    hwm_close_alarm(&source->alarm, is_forked_child);
    for (size_t i = 0; i < source->counter_count && !is_forked_child; ++i) {
        if (source->counters[i].page != NULL) munmap((void *)source->counters[i].page, page_size());
    }
    for (size_t i = 0; i < source->kernel_group_count; ++i) {
        /* The program may have closed it, and opened a file of its own in its place. */
        uint64_t id = 0;
        if (ioctl(source->kernel_groups[i].descriptor, PERF_EVENT_IOC_ID, &id) == 0)
            close(source->kernel_groups[i].descriptor);
    }
    free(source->counters);
    free(source->kernel_groups);
    free(source->buffer);
    free(source->values);
    free(source->slot_kinds);
    source->values = NULL;
    source->slot_kinds = NULL;
    source->counters = NULL;
    source->kernel_groups = NULL;
    source->buffer = NULL;
    source->counter_count = source->kernel_group_count = source->register_count = 0;
    source->is_watched = false;
}

static bool repeats(const struct side_counter *lent) {
    return lent->event != SIDE_NO_EVENT && (lent->event & SIDE_REPEATS) != 0;
}

/* A mapped counter stays open without its descriptor, so only the leaders' are kept. */
static bool take_over(struct source *source, const struct side_answer *answer) {
    const struct side_reply *reply = &answer->reply;
    const bool is_held = (reply->flags & SIDE_HELD) != 0;
    source->counters = calloc(reply->count + 1, sizeof *source->counters);
    source->kernel_groups = calloc(reply->count + 1, sizeof *source->kernel_groups);
    source->buffer = calloc(reply->count + READ_HEAD, sizeof *source->buffer);
    source->values = calloc(reply->count + 1, sizeof *source->values);
    bool is_whole = source->counters != NULL && source->kernel_groups != NULL && source->buffer != NULL &&
                    source->values != NULL &&
                    (reply->count == 0 || reply->items.counters[0].is_leader != SIDE_MEMBER);
    const bool is_hybrid = reply->count > 0 && reply->items.counters[0].is_leader >= SIDE_LEADS_ON_FIRST_KIND;
    if (is_hybrid) source->slot_kinds = calloc(2 * (size_t)reply->count, sizeof *source->slot_kinds);
    is_whole = is_whole && (!is_hybrid || source->slot_kinds != NULL);
    source->is_watched = (reply->flags & SIDE_WATCHED) != 0;
    size_t next = 0;
    for (uint32_t i = 0; i < reply->count && is_whole; ++i) {
        const struct side_counter *lent = &reply->items.counters[i];
        if (repeats(lent)) continue;
        const bool is_leader = lent->is_leader != SIDE_MEMBER;
        const bool has_descriptor = is_leader || !is_held;
        if (has_descriptor && next == answer->descriptor_count) return false;
        const int descriptor = has_descriptor ? answer->descriptors[next++] : -1;
        if (is_leader) {
            source->kernel_groups[source->kernel_group_count++] =
                (struct kernel_group){descriptor, 0, true, lent->is_leader - SIDE_LEADS_ON_FIRST_KIND,
                                      source->values + source->counter_count};
        }
        struct kernel_group *group = &source->kernel_groups[source->kernel_group_count - 1];
        struct counter *counter = &source->counters[source->counter_count++];
        ++group->count;
        const bool is_user_readable =
            lent->is_user_readable || (group->kind >= 0 && (reply->flags & SIDE_COMMON_REGISTERS) != 0);
        source->register_count += is_user_readable ? 1 : 0;
        if (!is_held && (is_user_readable || !is_leader || source->is_watched)) {
            /* Or the first look at a group that has waited for its turn would be a fault in some region. */
            void *page = mmap(NULL, page_size(), PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0);
            is_whole = page != MAP_FAILED;
            if (is_whole) counter->page = page;
            if (!is_leader) close(descriptor);
        }
        group->is_user_readable = group->is_user_readable && counter->page != NULL && is_user_readable;
    }
    if (is_whole && (reply->flags & SIDE_FAULT_ALARM) != 0) {
        source->is_watched = false;
        if (next < answer->descriptor_count)
            source->is_watched = hwm_open_alarm(&source->alarm, answer->descriptors[next++]);
    }
    while (next < answer->descriptor_count) close(answer->descriptors[next++]);
    return is_whole;
}

/* An event that is on some cores takes the next slot too. */
static uint16_t slot_of(struct source *source, uint16_t flagged, int kind) {
    const uint16_t event = flagged & SIDE_EVENT_MASK;
    const uint32_t before = source->slot_count;
    const uint16_t slot = hwm_slot_for(source, event);
    if (slot == MARKER_SLOT_NONE || kind < 0) return slot;
    struct slot_kinds *known = &source->slot_kinds[slot];
    *known = (struct slot_kinds){(uint8_t)(known->kinds | 1U << kind), (flagged & SIDE_ON_SOME_CORES) != 0,
                                 (flagged & SIDE_UNSEEN_ELSEWHERE) != 0};
    if (known->is_on_some_cores && source->slot_count > before) {
        source->track->sharing[event] = MARKER_OWN_ON_SOME_CORES;
        ++source->slot_count;
    }
    return slot;
}

static void assign_slots(struct source *source, const struct side_reply *reply) {
    struct counter *counter = source->counters;
    int kind = -1;
    for (uint32_t i = 0; i < reply->count; ++i) {
        const struct side_counter *lent = &reply->items.counters[i];
        if (lent->is_leader != SIDE_MEMBER) kind = lent->is_leader - SIDE_LEADS_ON_FIRST_KIND;
        if (!repeats(lent)) {
            (counter++)->slot = slot_of(source, lent->event, kind);
            continue;
        }
        const uint16_t event = lent->event & SIDE_EVENT_MASK;
        marker_slot_numbers(source->track, hwm_header->shape)[event] = (uint16_t)counter[-1].slot;
        if ((lent->event & SIDE_ON_SOME_CORES) != 0) source->track->sharing[event] = MARKER_OWN_ON_SOME_CORES;
    }
}

void hwm_borrow_counters(struct source *source) {
    const struct side_answer *answer =
        hwm_ask_daemon(SIDE_LEND, (uint32_t)source->tid, source->group, source->flags | SIDE_WATCHED);
    const struct side_reply *reply = &answer->reply;
    hwm_explain(source, reply->cause);
    if (reply->has_failed) return;
    source->flags |= reply->flags & SIDE_HELD;
    if (!take_over(source, answer)) {
        hwm_close_counters(source, false);
        hwm_explain(source, "the program had no memory left for the counters");
        if ((source->flags & SIDE_HELD) != 0) return;
        /* A user may map only so many pages (kernel.perf_event_mlock_kb, ulimit -l). */
        source->flags |= SIDE_HELD;
        hwm_borrow_counters(source);
        return;
    }
    assign_slots(source, reply);
    if (source->slot_count > hwm_header->shape.most_events) {
        hwm_close_counters(source, false);
        source->slot_count = 0;
        hwm_lose(source, "hwtally is older than its daemon; use the daemon's own");
        return;
    }
    source->kind = SOURCE_KERNEL;
    source->one_read_suffices = source->kernel_group_count == 1 && !source->kernel_groups->is_user_readable &&
                                source->slot_count == source->counter_count && source->slot_kinds == NULL &&
                                (reply->flags & SIDE_HAS_SHARING) == 0;
    source->is_watched = source->is_watched && (source->one_read_suffices || source->kernel_group_count > 1);
    if (reply->cpu_time_event < hwm_group(source->group)->event_count && source->slot_count > 0) {
        marker_slot_numbers(source->track, hwm_header->shape)[reply->cpu_time_event] = MARKER_SLOT_CPU_TIME;
    }
    if ((reply->flags & SIDE_HAS_SHARING) != 0) hwm_open_shared(source);
}
