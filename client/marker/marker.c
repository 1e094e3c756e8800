/* Starts and stops. The common case is inline, and leaves by tail calls, so that it needs no stack frame. */
#include "hwtally/marker.h"

#include <errno.h>

#include "client/marker/lock.h"
#include "client/marker/process.h"

#define RARELY(condition) __builtin_expect((condition) != 0, 0)

#define OUT_OF_LINE static __attribute__((noinline))

static int find_or_add(enum recorder_kind kind, const char *name, struct recorder **recorder,
                       struct region **region) {
    *recorder = hwm_current_recorder(kind);
    if (*recorder == NULL) return hwm_misuse(MARKER_NO_ROOM, name);
    *region = hwm_find_region(&(*recorder)->regions, name);
    if (*region != NULL) return 0;
    const int saved_errno = errno;
    const int status =
        hwm_add_region(&(*recorder)->regions, (*recorder)->thread, (*recorder)->group, name, region);
    errno = saved_errno;
    return status;
}

OUT_OF_LINE int start_any(enum recorder_kind kind, const char *name) {
    if (!hwm_is_active()) return 0;
    struct recorder *recorder = NULL;
    struct region *region = NULL;
    const int status = find_or_add(kind, name, &recorder, &region);
    return status != 0 ? status : hwm_start(recorder, region);
}

OUT_OF_LINE int stop_any(enum recorder_kind kind, const char *name) {
    if (!hwm_is_active()) return 0;
    struct recorder *recorder = hwm_existing_recorder(kind);
    return recorder != NULL ? hwm_stop(recorder, name) : hwm_misuse(MARKER_NOT_OPEN, name);
}

INLINE bool is_off(void) {
    return __atomic_load_n(&hwtally_marker_is_off_, __ATOMIC_RELAXED);
}

/* The clock is read inside the counters, so that a slow read does not lengthen the region. */
INLINE int read_at_start(struct recorder *recorder, struct region *region, bool has_alarm) {
    struct marker_slot *slot = marker_slots(&region->start);
    for (const struct counter *counter = recorder->counters, *end = recorder->counters_end; counter != end;
         ++counter, ++slot) {
        if (RARELY(!read_counter(counter, &slot->raw))) return hwm_take_start_reading(recorder);
    }
    region->start.ticks = marker_cycles();
    /* Again, or a switch just before the clock would be taken for CPU time. */
    return RARELY(has_alarm ? !is_quiet(recorder) : !is_plain(recorder)) ? hwm_take_start_reading(recorder)
                                                                         : 0;
}

OUT_OF_LINE int start_with_alarm(struct recorder *recorder, struct region *region) {
    return is_quiet(recorder) ? read_at_start(recorder, region, true) : hwm_take_start_reading(recorder);
}

INLINE int start_known(struct recorder *recorder, struct region *region) {
    if (RARELY(region->cell->is_open || region->below != recorder->top)) return hwm_start(recorder, region);
    recorder->top = region;
    region->cell->is_open = 1;
    return RARELY(!is_plain(recorder)) ? start_with_alarm(recorder, region)
                                       : read_at_start(recorder, region, false);
}

/* Each count is moved from the start to the cell at once, so the general way can take over at any point. */
INLINE int read_at_stop(struct recorder *recorder, struct region *region, uint64_t ticks) {
    struct marker_sums *latest = recorder->latest;
    struct marker_cell *cell = region->cell;
    struct marker_sums *sums = &cell->sums;
    size_t slot = 0;
    for (const struct counter *counter = recorder->counters, *end = recorder->counters_end; counter != end;
         ++counter, ++slot) {
        uint64_t value = 0;
        if (RARELY(!read_counter(counter, &value))) return hwm_finish_stop(recorder, region, ticks);
        marker_slots(sums)[slot].raw += value - marker_slots(&region->start)[slot].raw;
        marker_slots(&region->start)[slot].raw = marker_slots(latest)[slot].raw = value;
    }
    __atomic_store_n(&latest->ticks, ticks, __ATOMIC_RELEASE);
    const uint64_t length = ticks - region->start.ticks;
    sums->ticks += length;
    count_call(region, cell, length);
    recorder->top = region->below;
    return RARELY(ticks >= region->log_due) ? hwm_log_call(region, ticks - length, ticks) : 0;
}

OUT_OF_LINE int stop_with_alarm(struct recorder *recorder, struct region *region, uint64_t ticks) {
    if (region->start_has_times || !is_quiet(recorder)) return hwm_finish_stop(recorder, region, ticks);
    ++recorder->quiet_pairs;
    return read_at_stop(recorder, region, ticks);
}

INLINE int stop_top(struct recorder *recorder, struct region *region) {
    const uint64_t ticks = marker_cycles();
    if (RARELY(region->start_has_times || !is_plain(recorder)))
        return stop_with_alarm(recorder, region, ticks);
    return read_at_stop(recorder, region, ticks);
}

OUT_OF_LINE int start_by_search(const char *name, struct recorder *recorder) {
    struct region *region = hwm_find_region(&recorder->regions, name);
    return RARELY(region == NULL) ? start_any(OF_THREAD, name) : start_known(recorder, region);
}

OUT_OF_LINE int start_by_text(const char *name, struct recorder *recorder, struct region *guess) {
    if (RARELY(name == NULL || !has_name(guess, name))) return start_by_search(name, recorder);
    return start_known(recorder, guess);
}

OUT_OF_LINE int stop_by_text(struct recorder *recorder, const char *name) {
    struct region *top = recorder->top;
    const bool is_root = top->name == NULL;
    if (RARELY(is_root || name == NULL || !has_name(top, name))) return hwm_stop(recorder, name);
    return stop_top(recorder, top);
}

#undef hwtally_marker_start
#undef hwtally_marker_stop

int hwtally_marker_start(const char *name) {
    struct recorder *recorder = hwm_plain_recorder;
    if (RARELY(recorder == NULL)) return is_off() ? 0 : start_any(OF_THREAD, name);
    struct region *region = *recent_place(&recorder->regions, name);
    if (RARELY(region == NULL)) return start_by_search(name, recorder);
    if (RARELY(region->fixed_name != name)) return start_by_text(name, recorder, region);
    return start_known(recorder, region);
}

int hwtally_marker_stop(const char *name) {
    struct recorder *recorder = hwm_plain_recorder;
    if (RARELY(recorder == NULL)) return is_off() ? 0 : stop_any(OF_THREAD, name);
    if (RARELY(recorder->top->fixed_name != name)) return stop_by_text(recorder, name);
    return stop_top(recorder, recorder->top);
}

static int for_process(int (*call)(enum recorder_kind, const char *), const char *name) {
    if (!hwm_is_active()) return 0;
    const int saved_errno = errno;
    hwm_lock();
    const int status = call(OF_PROCESS, name);
    hwm_unlock();
    errno = saved_errno;
    return status;
}

int hwtally_marker_start_process(const char *name) {
    return for_process(start_any, name);
}

int hwtally_marker_stop_process(const char *name) {
    return for_process(stop_any, name);
}

int hwtally_marker_register(const char *name) {
    struct recorder *recorder = NULL;
    struct region *region = NULL;
    return hwm_is_active() ? find_or_add(OF_THREAD, name, &recorder, &region) : 0;
}
