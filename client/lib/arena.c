#include "client/lib/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum { usual_block_size = 8192 };

struct block {
    struct block *older;
    size_t used;
    size_t size;
    max_align_t bytes[];
};

struct arena {
    struct block *newest;
    bool has_failed;
    max_align_t root[];
};

arena *arena_new(size_t root_size) {
    return calloc(1, sizeof(arena) + root_size);
}

void *arena_root(arena *memory) {
    return memory->root;
}

arena *arena_of_root(const void *root) {
    return (arena *)((const char *)root - offsetof(arena, root));
}

void arena_free(arena *memory) {
    while (memory != NULL && memory->newest != NULL) {
        struct block *freed = memory->newest;
        memory->newest = freed->older;
        free(freed);
    }
    free(memory);
}

void *arena_allocate(arena *memory, size_t size) {
    const size_t alignment = _Alignof(max_align_t);
    const size_t needed = size > SIZE_MAX / 2 ? SIZE_MAX / 2 : (size + alignment - 1) / alignment * alignment;
    struct block *block = memory->newest;
    if (block == NULL || block->size - block->used < needed) {
        const size_t room = needed > usual_block_size ? needed : usual_block_size;
        block = calloc(1, sizeof *block + room);
        if (block == NULL) {
            memory->has_failed = true;
            return NULL;
        }
        block->older = memory->newest;
        block->size = room;
        memory->newest = block;
    }
    block->used += needed;
    return (char *)block->bytes + block->used - needed;
}

bool arena_has_failed(const arena *memory) {
    return memory->has_failed;
}

static void *allocate_for_protobuf(void *memory, size_t size) {
    return arena_allocate(memory, size);
}

static void free_later(void *memory, void *pointer) {
    (void)memory;
    (void)pointer;
}

ProtobufCAllocator arena_allocator(arena *memory) {
    return (ProtobufCAllocator){allocate_for_protobuf, free_later, memory};
}
