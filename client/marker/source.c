#include "client/marker/source.h"

#include <stdio.h>
#include <sys/ioctl.h>

#include "client/marker/side_client.h"

/* Counters on all threads and counters on each would be two sets on one thread, and take turns. So the kind
 * of region that a process uses first gets the hardware events. */
static enum { NO_OWNER, THREADS, PROCESS } hardware_owner;

void hwm_forget_hardware_owner(void) {
    hardware_owner = NO_OWNER;
}

uint16_t hwm_slot_for(struct source *source, uint64_t event) {
    if (event >= hwm_group(source->group)->event_count) return MARKER_SLOT_NONE;
    uint16_t *slot = marker_slot_numbers(source->track, hwm_header->shape) + event;
    if (*slot == MARKER_SLOT_NONE) *slot = (uint16_t)source->slot_count++;
    return *slot;
}

void hwm_explain(struct source *source, const char *cause) {
    snprintf(source->track->failure, sizeof source->track->failure, "%s", cause);
}

void hwm_lose(struct source *source, const char *cause) {
    hwm_explain(source, cause);
    source->kind = SOURCE_LOST;
    source->registers_suffice = source->one_read_suffices = source->is_watched = false;
    source->track->is_in_total = false;
}

static void open_account(struct source *source) {
    source->kind = SOURCE_ACCOUNT;
    for (uint32_t event = 0; event < hwm_group(source->group)->event_count; ++event) {
        if (hwm_event(source->group, event)->account != MARKER_UNACCOUNTED) hwm_slot_for(source, event);
    }
    hwm_explain(source, "it needs perf_event");
}

static void open_in_daemon(struct source *source) {
    const struct side_reply *reply =
        &hwm_ask_daemon(SIDE_READ_PROCESS, 0, source->group, source->flags)->reply;
    hwm_explain(source, reply->cause);
    if (!reply->has_failed) source->kind = SOURCE_DAEMON;
    for (uint32_t i = 0; i < reply->count; ++i) hwm_slot_for(source, reply->items.values[i].event);
    if ((reply->flags & SIDE_HAS_SHARING) != 0) hwm_open_shared(source);
}

const char *hwm_take_values(const struct side_reply *reply, uint32_t count, struct marker_slot *slots) {
    if (reply->has_failed) return reply->cause;
    if (reply->count != count) return "the daemon has lost a counter";
    for (uint32_t i = 0; i < count; ++i) {
        const struct side_value *value = &reply->items.values[i];
        slots[i] = (struct marker_slot){value->raw, value->running_ns, value->missed_ns};
    }
    return NULL;
}

static const char *read_in_daemon(struct source *source, struct marker_slot *slots) {
    const struct side_reply *reply =
        &hwm_ask_daemon(SIDE_READ_PROCESS, 0, source->group, source->flags)->reply;
    return hwm_take_values(reply, source->slot_count - source->shared_count, slots);
}

void hwm_source_open(struct source *source, struct marker_track *track, uint32_t group,
                     const struct marker_thread *thread) {
    const pid_t tid = thread->tid;
    if (hardware_owner == NO_OWNER) hardware_owner = tid == 0 ? PROCESS : THREADS;
    const bool owns_hardware = (hardware_owner == PROCESS) == (tid == 0);
    *source = (struct source){SOURCE_NONE,
                              group,
                              tid,
                              owns_hardware ? 0 : SIDE_WITHOUT_HARDWARE,
                              .track = track,
                              .is_pinned = thread->cpu >= 0};
    const uint32_t events = hwm_group(group)->event_count;
    for (uint32_t event = 0; event < events; ++event)
        marker_slot_numbers(track, hwm_header->shape)[event] = MARKER_SLOT_NONE;
    if (events == 0) return;

    if (hwm_header->socket[0] == '\0') {
        open_account(source);
    } else if (tid == 0) {
        open_in_daemon(source);
    } else {
        hwm_borrow_counters(source);
    }
    track->is_in_total = owns_hardware && source->kind != SOURCE_NONE;
}

void hwm_source_set_enabled(struct source *source, bool enabled) {
    for (size_t i = 0; i < source->kernel_group_count && source->kind == SOURCE_KERNEL; ++i) {
        ioctl(source->kernel_groups[i].descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
              0);
    }
}

void hwm_source_read(struct source *source, struct marker_slot *slots) {
    const char *failure = NULL;
    if (source->kind == SOURCE_KERNEL) failure = hwm_read_counters(source, slots);
    if (source->kind == SOURCE_DAEMON) failure = read_in_daemon(source, slots);
    if (source->kind == SOURCE_ACCOUNT) hwm_read_account(source, slots);
    if (failure != NULL) hwm_lose(source, failure);
    if (source->has_sharing) source->registers_suffice = false; /* the inline path would pass them by */
}

void hwm_source_close(struct source *source, bool is_forked_child) {
    hwm_close_counters(source, is_forked_child);
    if (((source->flags & SIDE_HELD) != 0 || source->has_sharing) && !is_forked_child)
        hwm_ask_daemon(SIDE_RELEASE, (uint32_t)source->tid, source->group, 0);
}
