/* A hash table from text to pointers. Zeroed, it is empty. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <string.h>

/* Text that need not end in NUL. */
typedef struct {
    const char *text;
    size_t size;
} hr_name;

static inline hr_name hr_name_of(const char *text) {
    return (hr_name){text, strlen(text)};
}

static inline bool hr_name_is(hr_name name, const char *text) {
    return name.size == strlen(text) && memcmp(name.text, text, name.size) == 0;
}

uint64_t hr_name_hash(hr_name name);

typedef struct {
    struct hr_names_entry *entries;
    size_t count, capacity;
} hr_names;

/* NULL if the name is absent. */
void *hr_names_get(const hr_names *names, hr_name name);

/* Adds or replaces. The table borrows the name's text. False when memory runs out. */
bool hr_names_put(hr_names *names, hr_arena *arena, hr_name name, void *value);
