#include "plan/id_map.h"

enum { FIRST_CAPACITY = 16 };

static struct hr_id_entry *place_of(const hr_id_map *map, uint64_t key) {
    size_t at = hr_mix(0, key) >> 32;
    for (;; at++) {
        struct hr_id_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->value || entry->key == key) return entry;
    }
}

const void *hr_id_map_get(const hr_id_map *map, uint64_t key) {
    return map->count ? place_of(map, key)->value : NULL;
}

void hr_id_map_put(hr_builder *builder, hr_id_map *map, uint64_t key, const void *value) {
    if (!value) return;
    if (2 * map->count >= map->capacity) {
        hr_id_map larger = {.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY, map->count};
        if (!(larger.entries = hr_builder_alloc(builder, larger.capacity, sizeof *larger.entries))) return;
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].value) *place_of(&larger, map->entries[i].key) = map->entries[i];
        *map = larger;
    }
    struct hr_id_entry *entry = place_of(map, key);
    map->count += !entry->value;
    *entry = (struct hr_id_entry){key, value};
}

hr_id_map hr_id_map_copy(hr_builder *builder, const hr_id_map *map) {
    hr_id_map copy = *map;
    copy.entries = hr_builder_copy(builder, map->entries, map->capacity, sizeof *map->entries);
    return copy.entries ? copy : (hr_id_map){0};
}
