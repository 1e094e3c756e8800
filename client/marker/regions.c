#include "client/marker/regions.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "hwtally/marker.h"

/* The read-only parts of the executable. A library's are left out, since it may be unloaded. */
static struct {
    uintptr_t start;
    uintptr_t size;
} constant_ranges[4];

static int note_constant_ranges(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    size_t found = 0;
    for (size_t i = 0; i < object->dlpi_phnum && found < sizeof constant_ranges / sizeof *constant_ranges;
         ++i) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) != 0) continue;
        constant_ranges[found].start = object->dlpi_addr + segment->p_vaddr;
        constant_ranges[found++].size = segment->p_filesz;
    }
    return 1; /* the executable comes first */
}

void hwm_find_literals(void) {
    dl_iterate_phdr(note_constant_ranges, NULL);
}

static bool is_literal(const char *name) {
    for (size_t i = 0; i < sizeof constant_ranges / sizeof *constant_ranges; ++i) {
        if ((uintptr_t)name - constant_ranges[i].start < constant_ranges[i].size) return true;
    }
    return false;
}

static uint64_t hash_of(const char *name, size_t length) {
    uint64_t hash = length;
    for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (length - done >= sizeof word) {
            memcpy(&word, name + done, sizeof word);
        } else {
            for (size_t i = done; i < length; ++i) word = word << 8 | (unsigned char)name[i];
        }
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

static struct region *remember(struct region_table *table, const char *name, struct region *region) {
    if (is_literal(name)) region->fixed_name = name;
    return *recent_place(table, name) = region;
}

struct region *hwm_find_region(struct region_table *table, const char *name) {
    if (name == NULL) return NULL;
    struct region *region = *recent_place(table, name);
    if (region != NULL && has_name(region, name)) return region;
    if (table->count == 0) return NULL;
    const uint64_t hash = hash_of(name, strlen(name));
    for (region = table->buckets[hash & (table->bucket_count - 1)]; region != NULL;
         region = region->next_in_bucket) {
        if (region->hash == hash && has_name(region, name)) return remember(table, name, region);
    }
    return NULL;
}

static void put_in_bucket(struct region **buckets, size_t bucket_count, struct region *region) {
    struct region **bucket = &buckets[region->hash & (bucket_count - 1)];
    region->next_in_bucket = *bucket;
    *bucket = region;
}

static bool make_room(struct region_table *table) {
    if (2 * table->count < table->bucket_count) return true;
    const size_t bucket_count = table->bucket_count == 0 ? 32 : 2 * table->bucket_count;
    struct region **buckets = calloc(bucket_count, sizeof(struct region *));
    if (buckets == NULL) return false;
    for (size_t i = 0; i < table->bucket_count; ++i) {
        for (struct region *region = table->buckets[i], *next = NULL; region != NULL; region = next) {
            next = region->next_in_bucket;
            put_in_bucket(buckets, bucket_count, region);
        }
    }
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = bucket_count;
    return true;
}

/* The name and any extra bytes follow the slots. */
static struct region *new_region(size_t extra) {
    const size_t size = offsetof(struct region, start) + marker_sums_size(hwm_header->shape);
    const size_t padded = (size + extra + sizeof(uint64_t) + 63) / 64 * 64;
    struct region *region = aligned_alloc(64, padded);
    if (region == NULL) return NULL;
    memset(region, 0, padded);
    region->fixed_name = region->name = (char *)region + size;
    return region;
}

int hwm_add_region(struct region_table *table, struct marker_thread *thread, uint32_t group, const char *name,
                   struct region **added) {
    const size_t length = name == NULL ? 0 : strnlen(name, HWTALLY_MARKER_NAME_MAX + 1);
    if (length == 0 || length > HWTALLY_MARKER_NAME_MAX) return hwm_misuse(MARKER_BAD_NAME, name);
    const size_t name_offset = marker_cell_offset(hwm_header->shape, hwm_header->shape.group_count);
    struct region *region = make_room(table) ? new_region(length + 1) : NULL;
    const size_t log_offset = (name_offset + length + 1 + 7) / 8 * 8; /* a zero ends the name */
    struct marker_region *record =
        region != NULL ? hwm_allocate(log_offset + sizeof(struct marker_log)) : NULL;
    if (record == NULL) {
        free(region);
        return hwm_misuse(MARKER_NO_ROOM, name);
    }
    record->unused = hwm_offset_of(record) + (marker_offset)log_offset; /* see marker_log_offset() */
    record->name_length = (uint32_t)length;
    memcpy((char *)record + name_offset, name, length);
    hwm_publish(&thread->latest_region, &record->previous, record);

    memcpy(region->name, name, length);
    region->name_bits = 8 * (length + 1);
    region->hash = hash_of(name, length);
    region->record = record;
    region->cell = cell_of(region, group);
    put_in_bucket(table->buckets, table->bucket_count, region);
    ++table->count;
    *added = remember(table, name, region);
    return 0;
}

struct region *hwm_scratch_region(void) {
    const size_t empty_name = sizeof(uint64_t);
    struct region *region = new_region(empty_name + marker_cell_offset(hwm_header->shape, 1));
    if (region == NULL) return NULL;
    region->record = (struct marker_region *)(region->name + empty_name);
    region->name_bits = 8;
    region->log_due = UINT64_MAX;
    region->cell = cell_of(region, 0);
    return region;
}

void hwm_select_cells(struct region_table *table, uint32_t group) {
    for (size_t i = 0; i < table->bucket_count; ++i) {
        for (struct region *region = table->buckets[i]; region != NULL; region = region->next_in_bucket) {
            region->cell = cell_of(region, group);
        }
    }
}

void hwm_free_regions(struct region_table *table) {
    for (size_t i = 0; i < table->bucket_count; ++i) {
        for (struct region *region = table->buckets[i], *next = NULL; region != NULL; region = next) {
            next = region->next_in_bucket;
            free(region);
        }
    }
    free(table->buckets);
}
