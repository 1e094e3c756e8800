/* Events that a whole socket shares. For each region and socket, the first thread that starts the region
 * takes a lock in the daemon, and asks for them at both ends. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "client/marker/lock.h"
#include "client/marker/side_client.h"
#include "client/marker/source.h"

static const struct side_reply *ask(const struct source *source, enum side_action action, uint64_t region) {
    return &hwm_send_request((struct side_request){.action = action,
                                                   .tid = (uint32_t)source->tid,
                                                   .group = source->group,
                                                   .sockets = source->track->sockets,
                                                   .region = region})
                ->reply;
}

/* A track has one text for all the events that it lacks. */
static void add_cause(struct marker_track *track, const char *cause) {
    const size_t length = strnlen(track->failure, sizeof track->failure - 1);
    if (cause[0] == '\0') return;
    snprintf(track->failure + length, sizeof track->failure - length, "%s%s", length > 0 ? "; " : "", cause);
}

void hwm_open_shared(struct source *source) {
    const struct side_reply *reply = ask(source, SIDE_READ_SHARED, 0);
    if (reply->has_failed) {
        hwm_explain(source, reply->cause);
        return;
    }
    add_cause(source->track, reply->cause);
    source->has_sharing = true;
    source->track->sockets = reply->sockets;
    source->track->energy_period_ns = reply->energy_period_ns;
    for (uint32_t i = 0; i < reply->count; ++i) {
        const struct side_value *value = &reply->items.values[i];
        if (hwm_slot_for(source, value->event) == MARKER_SLOT_NONE) continue;
        source->track->sharing[value->event] = value->is_energy ? MARKER_SHARED_ENERGY : MARKER_SHARED;
        ++source->shared_count;
    }
}

bool hwm_lock_sockets(struct source *source, uint64_t region) {
    const int saved_errno = errno;
    hwm_lock();
    const struct side_reply *reply = ask(source, SIDE_LOCK_SOCKETS, region);
    const bool is_taken = !reply->has_failed && reply->sockets != 0;
    hwm_unlock();
    errno = saved_errno;
    return is_taken;
}

void hwm_read_shared(struct source *source, struct marker_slot *slots) {
    if (source->shared_count == 0 || source->kind == SOURCE_LOST) return;
    const int saved_errno = errno;
    hwm_lock();
    const char *failure = hwm_take_values(ask(source, SIDE_READ_SHARED, 0), source->shared_count,
                                          slots + source->slot_count - source->shared_count);
    if (failure != NULL) hwm_lose(source, failure);
    hwm_unlock();
    errno = saved_errno;
}
