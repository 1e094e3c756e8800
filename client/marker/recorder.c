/* A recorder's life, and its changes of group. */
#include "client/marker/recorder.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/marker/lock.h"
#include "hwtally/marker.h"

/* A bit for each group whose cost has been measured, for threads and for the process. */
static uint64_t has_cost[2];

void hwm_forget_costs(void) {
    has_cost[0] = has_cost[1] = 0;
}

static int only_cpu(void) {
    enum { MOST_CPUS = 65536 };
    cpu_set_t *allowed = CPU_ALLOC(MOST_CPUS);
    const size_t size = CPU_ALLOC_SIZE(MOST_CPUS);
    /* Under `hwtally pin`, any other way to ask would give all listed CPUs. */
    const long length =
        allowed != NULL ? syscall(SYS_sched_getaffinity, syscall(SYS_gettid), size, allowed) : -1;
    const bool is_pinned = length > 0 && CPU_COUNT_S((size_t)length, allowed) == 1;
    CPU_FREE(allowed);
    return is_pinned ? sched_getcpu() : -1;
}

struct recorder *hwm_new_recorder(pid_t tid) {
    const struct marker_shape shape = hwm_header->shape;
    const size_t size =
        (sizeof(struct recorder) + MARKER_ALIGNMENT - 1) / MARKER_ALIGNMENT * MARKER_ALIGNMENT;
    struct recorder *recorder = aligned_alloc(MARKER_ALIGNMENT, size);
    struct source *sources = calloc(shape.group_count, sizeof *sources);
    struct marker_thread *thread = hwm_allocate(marker_track_offset(shape, shape.group_count));
    if (recorder == NULL || sources == NULL || thread == NULL) {
        free(recorder);
        free(sources);
        return NULL;
    }
    *thread = (struct marker_thread){.pid = getpid(), .tid = tid, .cpu = tid == 0 ? -1 : only_cpu()};
    hwm_publish(&hwm_header->latest_thread, &thread->previous, thread);
    memset(recorder, 0, size);
    recorder->sources = sources;
    recorder->thread = thread;
    recorder->top = &recorder->root;
    recorder->root.fixed_name = (const char *)recorder; /* equal to no name, and not NULL */
    recorder->root.start_has_times = true;
    return recorder;
}

void hwm_free_recorder(struct recorder *recorder, bool is_forked_child) {
    for (uint32_t group = 0; group < hwm_header->shape.group_count; ++group)
        hwm_source_close(&recorder->sources[group], is_forked_child);
    hwm_free_regions(&recorder->regions);
    free(recorder->sources);
    free(recorder);
}

/* Through the public calls, and the slower way of finding a name, so that no pair costs more. */
static void measure_cost(struct recorder *recorder, struct marker_sums *cost, struct marker_sums *before) {
    static const char name[] = "";
    struct region *scratch = hwm_scratch_region();
    if (scratch == NULL) return;
    const bool is_process = recorder->thread->tid == 0;
    int (*const start)(const char *) = is_process ? hwtally_marker_start_process : hwtally_marker_start;
    int (*const stop)(const char *) = is_process ? hwtally_marker_stop_process : hwtally_marker_stop;
    const size_t size = marker_sums_size(hwm_header->shape);
    *recent_place(&recorder->regions, name) = scratch;
    for (int round = 0; round < 5; ++round) {
        memcpy(before, recorder->latest, size);
        for (int pair = 0; pair < MARKER_COST_PAIRS; ++pair) {
            start(name);
            stop(name);
        }
        const bool is_best =
            round == 1 || (round > 1 && recorder->latest->ticks - before->ticks < cost->ticks);
        if (is_best)
            marker_add_span(memset(cost, 0, size), before, recorder->latest, recorder->source->slot_count);
    }
    *recent_place(&recorder->regions, name) = NULL;
    free(scratch);
    recorder->source->track->has_cost = 1;
}

static void open_group(struct recorder *recorder, struct marker_track *track) {
    const struct marker_shape shape = hwm_header->shape;
    hwm_lock();
    hwm_source_open(recorder->source, track, recorder->group, recorder->thread);
    uint64_t *measured = &has_cost[recorder->thread->tid == 0];
    const uint64_t bit = UINT64_C(1) << recorder->group % 64;
    const bool is_first = (*measured & bit) == 0;
    *measured |= bit;
    hwm_unlock();
    if (is_first)
        measure_cost(recorder, marker_sums_of(track, shape, MARKER_COST),
                     marker_sums_of(track, shape, MARKER_ORIGIN));
}

/* The origin moves on by what has passed since the group's previous turn. */
static void begin_turn(struct recorder *recorder, uint32_t group) {
    const struct marker_shape shape = hwm_header->shape;
    struct marker_track *track =
        (struct marker_track *)((char *)recorder->thread + marker_track_offset(shape, group));
    struct marker_sums *origin = marker_sums_of(track, shape, MARKER_ORIGIN);
    recorder->group = group;
    recorder->source = &recorder->sources[group];
    recorder->latest = marker_sums_of(track, shape, MARKER_LATEST);
    recorder->alarm_head = &recorder->alarm_head_value;
    distrust_guard(recorder);
    hwm_select_cells(&recorder->regions, group);

    __atomic_fetch_add(&track->sequence, 1, __ATOMIC_ACQ_REL);
    if (track->is_used) {
        uint64_t paused[marker_sums_size(shape) / sizeof(uint64_t)];
        memcpy(paused, recorder->latest, sizeof paused);
        hwm_source_set_enabled(recorder->source, true);
        hwm_read_now(recorder);
        marker_add_span(origin, (const struct marker_sums *)paused, recorder->latest,
                        recorder->source->slot_count);
    } else {
        open_group(recorder, track);
        hwm_read_now(recorder);
        memcpy(origin, recorder->latest, marker_sums_size(shape));
        track->is_used = 1;
    }
    __atomic_fetch_add(&track->sequence, 1, __ATOMIC_RELEASE);
}

void hwm_select_group(struct recorder *recorder, uint32_t group) {
    struct region *const top = recorder->top;
    recorder->is_changing_group = true;
    if (recorder->source != NULL) {
        hwm_read_now(recorder);
        while (recorder->top != &recorder->root) {
            hwm_read_shared_for(recorder, recorder->top);
            ++log_of(recorder->top)->splits;
            hwm_commit(recorder, recorder->top);
        }
        hwm_source_set_enabled(recorder->source, false);
    }
    begin_turn(recorder, group);
    for (struct region *region = top; region != &recorder->root; region = region->below) {
        hwm_read_shared_for(recorder, region);
        hwm_restart(recorder, region);
    }
    recorder->top = top;
    recorder->is_changing_group = false;
}
