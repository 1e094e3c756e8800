/* A region's start and stop, in every case. */
#include <sched.h>

#include "client/marker/bare_read.h"
#include "client/marker/recorder.h"

/* The times and the watched counts of the latest sums are about to change, so regions that rely on them need
 * a copy. */
INLINE void save_start_times(struct recorder *recorder) {
    const struct marker_slot *latest = marker_slots(recorder->latest);
    const size_t in_registers = (size_t)(recorder->counters_end - recorder->counters);
    for (struct region *region = recorder->top; !region->start_has_times; region = region->below) {
        region->start_has_times = true;
        region->start.dated_ticks = recorder->latest->dated_ticks;
        for (uint32_t i = 0; i < recorder->source->slot_count; ++i) {
            if (i >= in_registers) marker_slots(&region->start)[i].raw = latest[i].raw;
            marker_slots(&region->start)[i].running_ns = latest[i].running_ns;
            marker_slots(&region->start)[i].missed_ns = latest[i].missed_ns;
        }
    }
}

static void set_guard(struct recorder *recorder) {
    const struct source *source = recorder->source;
    recorder->counters = recorder->counters_end = source->counters;
    recorder->guard = &recorder->guard_value;
    recorder->plain_value = recorder->guard_value;
    recorder->alarm_head = &recorder->alarm_head_value;
    if (!source->registers_suffice) {
        if (source->kind != SOURCE_NONE) distrust_guard(recorder);
        return;
    }
    recorder->counters_end += source->register_count;
    recorder->guard = &source->counters->page->lock;
    recorder->guard_value = recorder->plain_value = source->counters->sequence;
    if (!source->is_watched || source->alarm.page == NULL) return;
    recorder->plain_value |= 1; /* the thread sees only even ones */
    recorder->alarm_head = &source->alarm.page->data_head;
    recorder->alarm_head_value = source->alarm.head;
}

INLINE bool read_registers_alone(struct recorder *recorder) {
    if (!is_quiet(recorder)) return false;
    struct marker_slot *slot = marker_slots(recorder->latest);
    for (const struct counter *counter = recorder->counters; counter != recorder->counters_end;
         ++counter, ++slot) {
        if (!read_counter(counter, &slot->raw)) return false;
    }
    return true;
}

/* After a system call, every return and every indirect call is mispredicted, so this path has none of its
 * own. */
INLINE bool read_once(const struct source *source, struct marker_slot *slots) {
    const size_t count = source->slot_count;
    const uint64_t *buffer = source->buffer;
    if (!read_exactly(source->kernel_groups->descriptor, source->buffer,
                      (READ_HEAD + count) * sizeof *buffer) ||
        buffer[0] != count)
        return false;
    for (size_t i = 0; i < count; ++i)
        slots[i] = (struct marker_slot){buffer[READ_HEAD + i], buffer[2], buffer[1] - buffer[2]};
    return true;
}

INLINE void read_with_times(struct recorder *recorder) {
    struct source *source = recorder->source;
    struct marker_slot *slots = marker_slots(recorder->latest);
    save_start_times(recorder);
    const bool may_watch = source->is_watched && is_silent(&source->alarm);
    const int cpu = may_watch ? sched_getcpu() : -1;
    if (!source->one_read_suffices || !read_once(source, slots)) {
        hwm_source_read(source, slots);
    } else if (may_watch) {
        hwm_resume_watch(source, cpu, slots);
    } else {
        distrust_guard(recorder);
        return;
    }
    set_guard(recorder);
}

static void set_ticks(struct recorder *recorder, uint64_t ticks, bool has_new_times) {
    if (has_new_times) recorder->latest->dated_ticks = ticks;
    __atomic_store_n(&recorder->latest->ticks, ticks, __ATOMIC_RELEASE);
}

/* The alarm is armed only here, so that this takes no region's own time. */
INLINE void read_then_clock(struct recorder *recorder) {
    if (read_registers_alone(recorder)) {
        const uint64_t ticks = hwm_ticks();
        if (is_quiet(recorder)) {
            set_ticks(recorder, ticks, false);
            return;
        }
    }
    struct source *source = recorder->source;
    if (source->is_watched &&
        (source->register_count == 0 || source->kernel_group_count > 1 || source->counters->page->index != 0))
        hwm_arm_alarm(&source->alarm, recorder->quiet_pairs);
    recorder->quiet_pairs = 0;
    read_with_times(recorder);
    set_ticks(recorder, hwm_ticks(), true);
}

void hwm_read_now(struct recorder *recorder) {
    read_then_clock(recorder);
}

/* The region that measures the markers' cost has no name, and needs no lock. */
void hwm_read_shared_for(struct recorder *recorder, struct region *region) {
    struct source *source = recorder->source;
    if (source->shared_count == 0) return;
    if (!region->has_tried_sockets) {
        region->has_tried_sockets = true;
        region->record->has_sockets =
            region->name[0] == '\0' || hwm_lock_sockets(source, region->hash + (source->tid == 0));
    }
    if (region->record->has_sockets) hwm_read_shared(source, marker_slots(recorder->latest));
}

void hwm_restart(struct recorder *recorder, struct region *region) {
    const volatile struct marker_slot *latest = marker_slots(recorder->latest); /* not by a call of memcpy */
    region->start = *recorder->latest;
    for (size_t i = 0, count = recorder->source->slot_count; i < count; ++i)
        marker_slots(&region->start)[i] = latest[i];
    region->start_has_times = true;
    region->cell->is_open = 1;
}

int hwm_take_start_reading(struct recorder *recorder) {
    save_start_times(recorder); /* so that all below a region that has its times have theirs */
    hwm_read_shared_for(recorder, recorder->top);
    read_then_clock(recorder);
    hwm_restart(recorder, recorder->top);
    return 0;
}

int hwm_start(struct recorder *recorder, struct region *region) {
    if (region->cell->is_open) {
        if (recorder->thread->tid != 0) return hwm_misuse(MARKER_ALREADY_OPEN, region->name);
        ++region->extra_starts;
        return 0;
    }
    if (region->below == NULL) {
        region->record->parent = hwm_offset_of(recorder->top->record);
    } else if (region->below != recorder->top) {
        region->record->has_other_parents = 1;
    }
    region->below = recorder->top;
    recorder->top = region;
    return hwm_take_start_reading(recorder);
}

void hwm_commit(struct recorder *recorder, struct region *region) {
    save_start_times(recorder);
    if (region == recorder->top) recorder->top = region->below;
    marker_add_span(&region->cell->sums, &region->start, recorder->latest, recorder->source->slot_count);
    if (recorder->source->kind == SOURCE_LOST) region->cell->lacks_counts = 1;
    region->start_has_times = false;
    count_call(region, region->cell, recorder->latest->ticks - region->start.ticks);
    if (recorder->latest->ticks >= region->log_due)
        hwm_log_call(region, region->start.ticks, recorder->latest->ticks);
}

/* Of regions that overlap, the one started last has the exclusive time. When the region above this one stops,
 * it will add all its time to its new neighbour, which has the part until now from this one. */
static void unlink_overlapped(struct recorder *recorder, struct region *region, uint64_t ticks) {
    save_start_times(recorder);
    struct region *above = recorder->top;
    while (above->below != region) above = above->below;
    region->inner_ticks += ticks - above->start.ticks;
    region->below->inner_ticks -= ticks - above->start.ticks;
    above->below = region->below;
}

int hwm_finish_stop(struct recorder *recorder, struct region *region, uint64_t ticks) {
    const bool has_new_times = !read_registers_alone(recorder);
    if (has_new_times) {
        /* Times that are read after a switch don't fit ticks from before it, so nothing later may build on
         * them. */
        const struct counter *leader = recorder->source->counters;
        const volatile uint32_t *sequence =
            leader != NULL && leader->page != NULL ? &leader->page->lock : NULL;
        const uint32_t before = sequence != NULL ? *sequence : 0;
        ticks = hwm_ticks();
        read_with_times(recorder);
        if (sequence != NULL && *sequence != before) distrust_guard(recorder);
    } else {
        ++recorder->quiet_pairs;
    }
    hwm_read_shared_for(recorder, region);
    /* What the daemon reads counts on for as long as it holds its answer back. */
    if (recorder->source->kind == SOURCE_DAEMON ||
        (recorder->source->shared_count > 0 && region->record->has_sockets))
        ticks = hwm_ticks();
    set_ticks(recorder, ticks, has_new_times);
    if (region != recorder->top) unlink_overlapped(recorder, region, ticks);
    hwm_commit(recorder, region);
    return 0;
}

int hwm_stop(struct recorder *recorder, const char *name) {
    const uint64_t ticks = hwm_ticks();
    struct region *region = hwm_find_region(&recorder->regions, name);
    if (region == NULL || !region->cell->is_open)
        return hwm_misuse(name == NULL ? MARKER_BAD_NAME : MARKER_NOT_OPEN, name);
    if (region->extra_starts == 0) return hwm_finish_stop(recorder, region, ticks);
    --region->extra_starts;
    ++region->cell->calls;
    return 0;
}
