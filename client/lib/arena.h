/* The memory of one answer: the unpacked message and the records that point into it, freed together. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct arena arena;

/* A new arena, whose root is a zeroed record of root_size bytes; NULL if memory is short. */
arena *arena_new(size_t root_size);
void *arena_root(arena *memory);
arena *arena_of_root(const void *root);
void arena_free(arena *memory);

/* Zeroed. A failure is remembered, so that a series of allocations needs one check. */
void *arena_allocate(arena *memory, size_t size);
bool arena_has_failed(const arena *memory);
ProtobufCAllocator arena_allocator(arena *memory);
