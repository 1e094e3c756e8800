/* The calls with which a program looks at its regions, resets them, declares their work, and changes the
 * group. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "client/marker/for_liblikwid.h"
#include "client/marker/lock.h"
#include "client/marker/process.h"
#include "hwtally/marker.h"

/* The group of the thread's latest read, plus 1. Under rotation, thread and process may be in different ones.
 */
static _Thread_local uint32_t read_group __attribute__((tls_model("initial-exec")));

/* The caller holds the lock. */
static struct region *find(const char *name, struct recorder **recorder) {
    for (enum recorder_kind kind = OF_THREAD; kind <= OF_PROCESS; ++kind) {
        *recorder = hwm_existing_recorder(kind);
        struct region *region = *recorder == NULL ? NULL : hwm_find_region(&(*recorder)->regions, name);
        if (region != NULL) return region;
    }
    return NULL;
}

int hwtally_marker_reset(const char *name) {
    if (!hwm_is_active()) return 0;
    hwm_lock();
    struct recorder *recorder = NULL;
    struct region *region = find(name, &recorder);
    const int status = name == NULL ? -EINVAL : region == NULL ? -ENOENT : region->cell->is_open ? -EBUSY : 0;
    if (status == 0) {
        const struct marker_shape shape = hwm_header->shape;
        memset(cell_of(region, 0), 0,
               marker_cell_offset(shape, shape.group_count) - marker_cell_offset(shape, 0));
        hwm_clear_log(region);
    }
    hwm_unlock();
    return status;
}

static void move_calls(struct marker_cell *from, struct marker_cell *to) {
    to->lacks_counts |= from->lacks_counts;
    to->calls += from->calls;
    to->inner_ticks += from->inner_ticks;
    to->sums.ticks += from->sums.ticks;
    to->sums.dated_ticks += from->sums.dated_ticks;
    for (size_t i = 0; i < hwm_header->shape.most_events; ++i) {
        marker_slots(&to->sums)[i].raw += marker_slots(&from->sums)[i].raw;
        marker_slots(&to->sums)[i].running_ns += marker_slots(&from->sums)[i].running_ns;
        marker_slots(&to->sums)[i].missed_ns += marker_slots(&from->sums)[i].missed_ns;
    }
    memset(from, 0, offsetof(struct marker_cell, sums) + marker_sums_size(hwm_header->shape));
}

int hwtally_marker_move_(const char *from, const char *to) {
    const int status = hwtally_marker_register(to);
    if (status != 0 || !hwm_is_active()) return status;
    struct region_table *regions = &hwm_existing_recorder(OF_THREAD)->regions;
    struct region *source = hwm_find_region(regions, from), *target = hwm_find_region(regions, to);
    if (source == NULL || source == target) return -ENOENT;
    if (source->cell->is_open) return -EBUSY;
    target->record->has_sockets = source->record->has_sockets;
    for (uint32_t group = 0; group < hwm_header->shape.group_count; ++group)
        move_calls(cell_of(source, group), cell_of(target, group));
    const struct marker_log *log = log_of(source);
    for (uint32_t i = 0; i < log->count && i < MARKER_LOGGED_CALLS; ++i)
        hwm_log_call(target, log->calls[i].start_ticks, log->calls[i].stop_ticks);
    log_of(target)->splits += log->splits;
    hwm_clear_log(source);
    return 0;
}

static int add_work(const struct region *region, struct marker_work work) {
    if (region == NULL) return -ENOENT;
    struct marker_work *sum = marker_work_of(region->cell, hwm_header->shape);
    sum->dp_flops += work.dp_flops;
    sum->sp_flops += work.sp_flops;
    sum->bytes += work.bytes;
    return 0;
}

static int declare_work(const char *name, struct marker_work work) {
    if (!hwm_is_active()) return 0;
    const double flops = work.dp_flops + work.sp_flops;
    if (name == NULL || !(flops >= 0 && work.bytes >= 0 && isfinite(flops + work.bytes))) return -EINVAL;
    /* Threads declare in every call of a region, so their own regions need no lock. */
    struct recorder *recorder = hwm_existing_recorder(OF_THREAD);
    if (recorder != NULL && add_work(hwm_find_region(&recorder->regions, name), work) == 0) return 0;
    hwm_lock();
    const int status = add_work(find(name, &recorder), work);
    hwm_unlock();
    return status;
}

int hwtally_marker_declare(const char *name, double flops, double bytes) {
    return declare_work(name, (struct marker_work){.dp_flops = flops, .bytes = bytes});
}

int hwtally_marker_declare_sp(const char *name, double flops, double bytes) {
    return declare_work(name, (struct marker_work){.sp_flops = flops, .bytes = bytes});
}

static const struct marker_cell *cell_in(const struct marker_region *region, uint32_t group) {
    return hwm_at(hwm_offset_of(region) + marker_cell_offset(hwm_header->shape, group));
}

static double value_of(const struct marker_thread *thread, const struct marker_region *region, uint32_t group,
                       size_t event, double ns_per_tick) {
    const struct marker_cell *cell = cell_in(region, group);
    const struct marker_track *track =
        hwm_at(hwm_offset_of(thread) + marker_track_offset(hwm_header->shape, group));
    if (marker_is_shared(track, event) && !region->has_sockets) return NAN;
    const uint16_t slot = marker_slot_numbers(track, hwm_header->shape)[event];
    if (slot == MARKER_SLOT_NONE || cell->lacks_counts) return NAN;
    if (marker_has_missed_cores(track, hwm_header->shape, &cell->sums, event, slot)) return NAN;
    const struct marker_slot count = marker_count(&cell->sums, slot, ns_per_tick);
    /* The counters are read around the clock, but a thread can't have run for longer than the region took. */
    const double region_ns = (double)cell->sums.ticks * ns_per_tick;
    if (slot == MARKER_SLOT_CPU_TIME && (double)count.raw > region_ns) return region_ns;
    const double value = (double)count.raw * hwm_event(group, event)->scale;
    if (track->sharing[event] == MARKER_SHARED_ENERGY) {
        return count.running_ns > 0 && marker_resolves_energy(track, cell->calls, region_ns)
                   ? value * region_ns / (double)count.running_ns
                   : NAN;
    }
    if (count.missed_ns == 0) return value;
    return count.running_ns == 0
               ? NAN
               : value * (double)(count.running_ns + count.missed_ns) / (double)count.running_ns;
}

int hwtally_marker_read(const char *name, uint64_t *calls, double *seconds, double *values, size_t capacity) {
    if (calls != NULL) *calls = 0;
    if (seconds != NULL) *seconds = 0;
    if (!hwm_is_active()) return 0;
    hwm_lock();
    struct recorder *recorder = NULL;
    const struct region *region = find(name, &recorder);
    int status = name == NULL ? -EINVAL : -ENOENT;
    if (region != NULL) {
        const double ns_per_tick = marker_ns_per_tick(hwm_header);
        const size_t events = hwm_group(recorder->group)->event_count;
        if (calls != NULL) *calls = region->cell->calls;
        if (seconds != NULL) *seconds = (double)region->cell->sums.ticks * ns_per_tick / 1e9;
        for (size_t i = 0; values != NULL && i < capacity && i < events; ++i)
            values[i] = value_of(recorder->thread, region->record, recorder->group, i, ns_per_tick);
        status = (int)events;
        read_group = recorder->group + 1;
    }
    hwm_unlock();
    return status;
}

static void visit_region(const struct marker_thread *thread, const struct marker_region *region,
                         double ns_per_tick, void (*visit)(const struct hwm_totals *, void *),
                         void *context) {
    const uint32_t groups = hwm_header->shape.group_count;
    for (uint32_t group = 0; group < groups; ++group) {
        const struct marker_cell *cell = cell_in(region, group);
        if (cell->calls == 0) continue;
        double values[MARKER_MOST_EVENTS];
        const uint32_t events = hwm_group(group)->event_count;
        for (size_t i = 0; i < events; ++i) values[i] = value_of(thread, region, group, i, ns_per_tick);
        visit(&(struct hwm_totals){(const char *)cell_in(region, groups), (int)group, thread->tid,
                                   thread->cpu, cell->calls, (double)cell->sums.ticks * ns_per_tick / 1e9,
                                   (int)events, values},
              context);
    }
}

void hwtally_marker_visit_(void (*visit)(const struct hwm_totals *, void *), void *context) {
    const double ns_per_tick = marker_ns_per_tick(hwm_header);
    const pid_t pid = getpid();
    for (marker_offset next = __atomic_load_n(&hwm_header->latest_thread, __ATOMIC_ACQUIRE); next != 0;) {
        const struct marker_thread *thread = hwm_at(next);
        marker_offset at = thread->pid == pid ? __atomic_load_n(&thread->latest_region, __ATOMIC_ACQUIRE) : 0;
        for (; at != 0; at = ((const struct marker_region *)hwm_at(at))->previous)
            visit_region(thread, hwm_at(at), ns_per_tick, visit, context);
        next = thread->previous;
    }
}

const char *hwtally_marker_definition_(uint32_t group) {
    if (group >= hwm_header->shape.group_count || hwm_header->definitions == 0) return NULL;
    const char *text = hwm_at(hwm_header->definitions);
    for (; group > 0; --group) text += strlen(text) + 1;
    return text;
}

const char *hwtally_marker_event_of_(uint32_t group, size_t event) {
    return group < hwm_header->shape.group_count && event < hwm_group(group)->event_count
               ? hwm_at(hwm_event(group, event)->name)
               : NULL;
}

int hwtally_marker_group_(void) {
    hwm_lock();
    const struct recorder *recorder = hwm_existing_recorder(OF_THREAD);
    if (recorder == NULL) recorder = hwm_existing_recorder(OF_PROCESS);
    const uint32_t current = recorder != NULL ? recorder->group : hwm_wanted_group();
    hwm_unlock();
    return (int)current;
}

const char *hwtally_marker_event_name(size_t index) {
    if (!hwm_is_active()) return NULL;
    return hwtally_marker_event_of_(read_group != 0 ? read_group - 1 : (uint32_t)hwtally_marker_group_(),
                                    index);
}

int hwtally_marker_next_group(void) {
    if (!hwm_is_active()) return 0;
    hwm_choose_next_group();
    read_group = 0;
    hwm_lock();
    for (enum recorder_kind kind = OF_THREAD; kind <= OF_PROCESS; ++kind) {
        if (hwm_existing_recorder(kind) != NULL) hwm_current_recorder(kind);
    }
    hwm_unlock();
    return 0;
}

int hwtally_marker_is_active(void) {
    return hwm_is_active();
}
