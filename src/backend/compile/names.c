#include "backend/compile/names.h"

typedef struct hr_names_entry {
    hr_name name;
    uint64_t hash;
    void *value; /* NULL in an empty entry */
} entry;

uint64_t hr_name_hash(hr_name name) {
    uint64_t hash = name.size;
    for (size_t at = 0; at < name.size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (name.size - at >= sizeof word)
            memcpy(&word, name.text + at, sizeof word);
        else
            memcpy(&word, name.text + at, name.size - at);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
        hash ^= hash >> 32;
    }
    return hash;
}

static entry *find(const hr_names *names, hr_name name, uint64_t hash) {
    for (uint64_t probe = hash;; probe++) {
        entry *found = &names->entries[probe & (names->capacity - 1)];
        if (!found->value) return found;
        if (found->hash == hash && found->name.size == name.size && memcmp(found->name.text, name.text, name.size) == 0)
            return found;
    }
}

void *hr_names_get(const hr_names *names, hr_name name) {
    return names->count ? find(names, name, hr_name_hash(name))->value : NULL;
}

static bool grow(hr_names *names, hr_arena *arena) {
    hr_names grown = {.count = names->count, .capacity = names->capacity ? 4 * names->capacity : 64};
    grown.entries = HR_NEW(arena, entry, grown.capacity);
    if (!grown.entries) return false;
    for (size_t i = 0; i < names->capacity; i++) {
        const entry *old = &names->entries[i];
        if (old->value) *find(&grown, old->name, old->hash) = *old;
    }
    *names = grown;
    return true;
}

bool hr_names_put(hr_names *names, hr_arena *arena, hr_name name, void *value) {
    if (2 * names->count >= names->capacity && !grow(names, arena)) return false;
    uint64_t hash = hr_name_hash(name);
    entry *found = find(names, name, hash);
    names->count += !found->value;
    *found = (entry){name, hash, value};
    return true;
}
