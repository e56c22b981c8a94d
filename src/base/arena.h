/* Host memory that is freed all at once. A zeroed arena is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    struct hr_arena_block *blocks;
} hr_arena;

/* Zeroed and aligned to 16 bytes. NULL only when memory runs out, so a count of zero still gives a pointer. */
void *hr_arena_alloc(hr_arena *arena, size_t count, size_t size);
void *hr_arena_copy(hr_arena *arena, const void *items, size_t count, size_t size);
char *hr_arena_string(hr_arena *arena, const char *text);
void hr_arena_free(hr_arena *arena);

#define HR_NEW(arena, type, count) ((type *)hr_arena_alloc(arena, count, sizeof(type)))

/* A growing array in an arena. Zeroed, it is empty. */
#define HR_LIST(type)                                                                                                  \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

/* False when memory runs out. */
#define HR_PUSH(arena, list, ...)                                                                                      \
    (hr_arena_make_room(arena, (void *)&(list).items, (list).count, &(list).capacity,                                  \
                        sizeof(__typeof__(*(list).items)))                                                             \
         ? ((list).items[(list).count++] = (__VA_ARGS__), true)                                                        \
         : false)

bool hr_arena_make_room(hr_arena *arena, void *items_pointer, size_t count, size_t *capacity, size_t size);
