/* A map from numbers, such as ids or hashes, to pointers, in a builder's arena. Zeroed, it is empty. */
#pragma once

#include "plan/builder.h"

typedef struct hr_id_map {
    struct hr_id_entry {
        uint64_t key;
        const void *value;
    } * entries;
    size_t capacity, count;
} hr_id_map;

/* NULL if it is not there. */
const void *hr_id_map_get(const hr_id_map *map, uint64_t key);

/* A NULL value stands for a failure that the builder has noted, and is not kept. */
void hr_id_map_put(hr_builder *builder, hr_id_map *map, uint64_t key, const void *value);
hr_id_map hr_id_map_copy(hr_builder *builder, const hr_id_map *map);

static inline uint64_t hr_mix(uint64_t hash, uint64_t word) {
    return (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
}
