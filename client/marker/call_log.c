/* Notes when a region was open, from which the launcher tells whether its threads worked side by side. */
#include <string.h>

#include "client/marker/regions.h"

enum { MOST_SHIFT = 63 };

static void thin_out(struct marker_log *log) {
    uint32_t kept = 1;
    ++log->shift;
    for (uint32_t i = 1; i < MARKER_LOGGED_CALLS; ++i) {
        if (log->calls[i].start_ticks >> log->shift != log->calls[kept - 1].start_ticks >> log->shift)
            log->calls[kept++] = log->calls[i];
    }
    log->count = kept;
}

static uint64_t next_period(const struct marker_log *log) {
    return log->count == 0 ? 0 : ((log->calls[log->count - 1].start_ticks >> log->shift) + 1) << log->shift;
}

static uint64_t even_bits(uint64_t word) {
    static const uint64_t masks[] = {0x3333333333333333, 0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff,
                                     0x0000ffff0000ffff, 0x00000000ffffffff};
    word &= 0x5555555555555555;
    for (int step = 0; step < 5; ++step) word = (word | word >> (1 << step)) & masks[step];
    return word;
}

/* Keeps every second point. */
static void widen(struct marker_grid *grid) {
    enum { WORDS = MARKER_GRID_POINTS / 64 };
    const uint64_t odd = grid->first % 2;
    for (size_t i = 0; i < WORDS / 2; ++i)
        grid->bits[i] = even_bits(grid->bits[2 * i] >> odd) | even_bits(grid->bits[2 * i + 1] >> odd) << 32;
    memset(grid->bits + WORDS / 2, 0, sizeof grid->bits / 2);
    grid->first = (grid->first + odd) / 2;
    ++grid->shift;
}

/* The points after its start, up to its stop. */
static void mark_points(struct marker_grid *grid, struct marker_call call) {
    while (grid->shift < MOST_SHIFT && call.stop_ticks >> grid->shift >= grid->first + MARKER_GRID_POINTS)
        widen(grid);
    if (grid->shift >= MOST_SHIFT) return; /* it was overwritten */
    const uint64_t after_start = (call.start_ticks >> grid->shift) + 1;
    for (uint64_t point = after_start > grid->first ? after_start : grid->first;
         point <= call.stop_ticks >> grid->shift; ++point)
        grid->bits[(point - grid->first) / 64] |= UINT64_C(1) << (point - grid->first) % 64;
}

/* While the log still has all calls. */
static void begin_grid(struct region *region, struct marker_log *log) {
    enum { LEAST_SHIFT = 14 };
    if (region->grid == NULL) region->grid = hwm_allocate(sizeof *region->grid);
    if (region->grid == NULL) return;
    *region->grid = (struct marker_grid){log->calls[0].start_ticks >> LEAST_SHIFT, LEAST_SHIFT};
    for (uint32_t i = 0; i < log->count; ++i) mark_points(region->grid, log->calls[i]);
    log->grid = hwm_offset_of(region->grid);
}

static void add_call(struct region *region, struct marker_call call) {
    enum { LEAST_PAUSE = 4096 };
    struct marker_log *log = log_of(region);
    if (log->count > MARKER_LOGGED_CALLS || log->shift > MOST_SHIFT) return; /* it was overwritten */
    log->latest_ticks = call.stop_ticks;
    if (log->count == MARKER_LOGGED_CALLS && log->shift == 0) begin_grid(region, log);
    while (call.start_ticks >= next_period(log) && log->count == MARKER_LOGGED_CALLS &&
           log->shift < MOST_SHIFT)
        thin_out(log);
    if ((log->shift == 0 || call.start_ticks >= next_period(log)) && log->count < MARKER_LOGGED_CALLS)
        log->calls[log->count++] = call;
    const uint64_t refresh =
        call.stop_ticks + (call.stop_ticks - log->calls[0].start_ticks) / 64 + LEAST_PAUSE;
    region->calls_due = refresh < next_period(log) ? refresh : next_period(log);
    if (region->grid == NULL || log->grid == 0) return;
    mark_points(region->grid, call);
    region->grid_mask = (UINT64_C(1) << region->grid->shift % 64) - 1;
}

int hwm_log_call(struct region *region, uint64_t start_ticks, uint64_t stop_ticks) {
    const bool has_point = (start_ticks ^ stop_ticks) > region->grid_mask;
    if (has_point || stop_ticks >= region->calls_due)
        add_call(region, (struct marker_call){start_ticks, stop_ticks});
    const uint64_t next_point = (stop_ticks | region->grid_mask) + 1;
    region->log_due =
        region->grid_mask != 0 && next_point < region->calls_due ? next_point : region->calls_due;
    return 0;
}

void hwm_clear_log(struct region *region) {
    memset(log_of(region), 0, sizeof(struct marker_log));
    region->log_due = region->calls_due = region->grid_mask = 0;
}
