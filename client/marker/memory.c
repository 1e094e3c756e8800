#include "client/marker/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

struct marker_header *hwm_header;

bool hwm_attach(const char *address) {
    if (address == NULL) return false;
    char *end = NULL;
    const int id = (int)strtoul(address, &end, 16);
    struct shmid_ds segment;
    if (*end != ':' || shmctl(id, IPC_STAT, &segment) != 0 || segment.shm_segsz != MARKER_MEMORY_SIZE)
        return false;
    struct marker_header *header = shmat(id, NULL, 0);
    if (header == MAP_FAILED) return false; /* which is shmat()'s failure too */
    if (header->key != strtoull(end + 1, NULL, 16) || header->format != MARKER_FORMAT) {
        shmdt(header);
        return false;
    }
    madvise(header, MARKER_MEMORY_SIZE, MADV_DONTDUMP);
    __atomic_fetch_add(&header->processes, 1, __ATOMIC_RELAXED);
    hwm_header = header;
    return true;
}

void hwm_detach(void) {
    shmdt(hwm_header);
    hwm_header = NULL;
}

void *hwm_allocate(size_t size) {
    size = (size + MARKER_ALIGNMENT - 1) / MARKER_ALIGNMENT * MARKER_ALIGNMENT;
    uint32_t used = __atomic_load_n(&hwm_header->used, __ATOMIC_RELAXED);
    do {
        if (used + size > MARKER_MEMORY_SIZE) return NULL;
    } while (!__atomic_compare_exchange_n(&hwm_header->used, &used, used + size, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    /* Writing takes the page faults now, and not inside a region. */
    return memset(hwm_at(used), 0, size);
}

void hwm_publish(marker_offset *latest, marker_offset *previous, const void *record) {
    *previous = __atomic_load_n(latest, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(latest, previous, hwm_offset_of(record), true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

int hwm_misuse(enum marker_misuse_kind kind, const char *name) {
    struct marker_misuse *misuse = &hwm_header->misuses[kind];
    if (__atomic_fetch_add(&misuse->count, 1, __ATOMIC_RELAXED) == 0 && name != NULL) {
        memcpy(misuse->first_name, name, strnlen(name, sizeof misuse->first_name - 1));
    }
    if (kind == MARKER_BAD_NAME) return name == NULL || *name == '\0' ? -EINVAL : -ENAMETOOLONG;
    return kind == MARKER_NOT_OPEN ? -ENOENT : kind == MARKER_ALREADY_OPEN ? -EALREADY : -ENOMEM;
}
