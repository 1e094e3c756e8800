/* From the API's messages to the public records. Texts are not copied: both live in one arena. */
#pragma once

#include "client/lib/client.h"
#include "hwtally/v1/counters.pb-c.h"
#include "hwtally/v1/node.pb-c.h"

/* An array of pointers to new records, one for each message; NULL if memory is short. */
const void *records_of(arena *memory, size_t count, const void *messages, size_t record_size,
                       record_filler *fill);
/* One new record; NULL if there is no message. */
const void *record_of(arena *memory, const void *message, size_t record_size, record_filler *fill);

/* Defines fill_NAME(), which makes a hwtally_NAME from a hwtally.v1.MESSAGE, called `from` in the
 * initialisers. */
#define RECORD(name, Message, ...)                                       \
    void fill_##name(arena *memory, const void *message, void *record) { \
        (void)memory;                                                    \
        const Hwtally__V1__##Message *from = message;                    \
        *(hwtally_##name *)record = (hwtally_##name){__VA_ARGS__};       \
    }

/* Initialisers for the fields that have the message's names: a number or a text, a list of those, a record
 * that may be absent, and records with their count. */
#define SAME(field) .field = from->field
#define LIST(field) .field = {from->n_##field, (const void *)from->field}
#define PART(field, name) .field = record_of(memory, from->field, sizeof(hwtally_##name), fill_##name)
#define PARTS(count, field, name) .count = from->n_##field, .field = POINTERS(field, name)
/* For a list such as hwtally_groups. */
#define ITEMS(field, name) .count = from->n_##field, .items = POINTERS(field, name)
#define POINTERS(field, name) \
    records_of(memory, from->n_##field, from->field, sizeof(hwtally_##name), fill_##name)

/* These two take NULL, which a reader of protobuf treats as an empty message. */
const hwtally_value *value_of(arena *memory, const Hwtally__V1__Value *message);
const hwtally_row *row_of(arena *memory, const Hwtally__V1__Row *message);
record_filler fill_error, fill_event, fill_group, fill_reading, fill_value;
