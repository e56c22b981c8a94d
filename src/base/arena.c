#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 16 * 1024, ALIGNMENT = 16 };

struct hr_arena_block {
    struct hr_arena_block *next;
    size_t used, capacity;
    _Alignas(ALIGNMENT) unsigned char bytes[];
};

void *hr_arena_alloc(hr_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    struct hr_arena_block *block = arena->blocks;
    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block) return NULL;
        block->capacity = capacity;
        /* A large request goes behind the current block, whose remaining room is still useful. */
        struct hr_arena_block **link = arena->blocks && bytes > BLOCK_BYTES ? &arena->blocks->next : &arena->blocks;
        block->next = *link;
        *link = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *hr_arena_copy(hr_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = hr_arena_alloc(arena, count, size);
    if (copy && count && size) memcpy(copy, items, count * size);
    return copy;
}

char *hr_arena_string(hr_arena *arena, const char *text) {
    return hr_arena_copy(arena, text, strlen(text) + 1, 1);
}

void hr_arena_free(hr_arena *arena) {
    while (arena->blocks) {
        struct hr_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

bool hr_arena_make_room(hr_arena *arena, void *items_pointer, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return true;
    size_t larger = count ? 2 * count : 8;
    void *old, *grown = hr_arena_alloc(arena, larger, size);
    if (!grown) return false;
    memcpy(&old, items_pointer, sizeof old);
    if (count) memcpy(grown, old, count * size);
    memcpy(items_pointer, &grown, sizeof grown);
    *capacity = larger;
    return true;
}
