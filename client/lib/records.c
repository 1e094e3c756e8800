#include "client/lib/records.h"

#include <math.h>

const void *record_of(arena *memory, const void *message, size_t record_size, record_filler *fill) {
    void *record = message != NULL ? arena_allocate(memory, record_size) : NULL;
    if (record != NULL) fill(memory, message, record);
    return record;
}

const void *records_of(arena *memory, size_t count, const void *messages, size_t record_size,
                       record_filler *fill) {
    const void **records = arena_allocate(memory, count * sizeof *records);
    for (size_t i = 0; records != NULL && i < count; ++i) {
        records[i] = record_of(memory, ((const void *const *)messages)[i], record_size, fill);
    }
    return records;
}

RECORD(error, Obstacle, .code = code_of_fault((int)from->fault), SAME(cause), SAME(remedy));

RECORD(event, Event, SAME(name), LIST(variables), SAME(description), SAME(pmu), SAME(config), SAME(config1),
       SAME(unit), SAME(scale), SAME(mode), SAME(shared_by), LIST(shared_cpus), SAME(source),
       SAME(most_per_ns), SAME(is_never_zero), SAME(is_on_some_cores), PART(obstacle, error));

static RECORD(metric, Metric, SAME(name), SAME(unit), SAME(formula));

static RECORD(constant, Constant, SAME(name), SAME(value));

RECORD(group, Group, SAME(name), SAME(summary), SAME(description), SAME(origin), LIST(notes),
       .events = {ITEMS(events, event)}, PARTS(metric_count, metrics, metric),
       PARTS(constant_count, constants, constant), PART(obstacle, error));

static RECORD(count, Count, SAME(raw), SAME(running_ns), SAME(missed_ns), SAME(missed_estimate),
              SAME(blind_ns));

RECORD(value, Value, SAME(name), SAME(unit), .value = from->reason[0] == '\0' ? from->value : NAN,
       .reason = from->reason[0] == '\0' ? NULL : from->reason, SAME(reason_code), SAME(coverage),
       SAME(shared_by), PART(count, count));

static RECORD(row, Row, SAME(cpu), SAME(time_ns), PARTS(event_count, events, value),
              PARTS(metric_count, metrics, value));

const hwtally_value *value_of(arena *memory, const Hwtally__V1__Value *message) {
    Hwtally__V1__Value absent = HWTALLY__V1__VALUE__INIT;
    absent.reason = (char *)"not measured";
    return record_of(memory, message != NULL ? message : &absent, sizeof(hwtally_value), fill_value);
}

const hwtally_row *row_of(arena *memory, const Hwtally__V1__Row *message) {
    static const Hwtally__V1__Row empty = HWTALLY__V1__ROW__INIT;
    return record_of(memory, message != NULL ? message : &empty, sizeof(hwtally_row), fill_row);
}

static RECORD(group_reading, GroupReading, SAME(name), .total = row_of(memory, from->total),
              PARTS(cpu_count, cpus, row));

RECORD(reading, Reading, SAME(elapsed_ns), PARTS(group_count, groups, group_reading), SAME(on_cpu_ns),
       SAME(elsewhere_ns), LIST(notes), LIST(note_codes), SAME(unseen_ns), LIST(gaps), SAME(is_checkpoint),
       PART(interval, reading));
