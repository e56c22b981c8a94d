/* A nested type is named by a hash of its children, which is the same in every process. Its definition is kept for as
 * long as the process lives, once for each distinct shape, so types can be copied and compared like any others. */
#include "base/error.h"
#include "base/types.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024, MOST_PARTS = 1 << 20 };

typedef struct definition {
    const struct definition *next;
    hr_type type;
    size_t depth, parts, count;
    hr_type children[];
} definition;

/* There is no lock, which a fork could leave taken. */
static _Atomic(const definition *) buckets[BUCKETS];

static const definition *find(hr_type type) {
    const definition *known = hr_type_is_nested(type) ? buckets[(uint32_t)type.scale % BUCKETS] : NULL;
    while (known && !hr_type_equal(known->type, type)) known = known->next;
    return known;
}

static hr_type name_of(hr_type_id id, const hr_type *children, size_t count) {
    uint64_t hash = id;
    for (size_t i = 0; i < count; i++) {
        const uint32_t words[] = {children[i].id, children[i].unit, children[i].precision, children[i].scale};
        for (size_t k = 0; k < sizeof words / sizeof *words; k++) {
            hash = (hash + words[k] + 1) * 0x9E3779B97F4A7C15;
            hash ^= hash >> 29;
        }
    }
    return (hr_type){id, .precision = (int32_t)(hash >> 32), .scale = (int32_t)hash};
}

static hr_status define(const definition *head, const hr_type *children, hr_error *err) {
    definition *made = malloc(sizeof *made + head->count * sizeof *children);
    if (!made) return hr_no_memory(err);
    *made = *head;
    memcpy(made->children, children, head->count * sizeof *children);
    while (!atomic_compare_exchange_weak(&buckets[(uint32_t)head->type.scale % BUCKETS], &made->next, made)) {
    }
    return HR_OK;
}

hr_status hr_type_nested(hr_type_id id, const hr_type *children, size_t count, hr_type *out, hr_error *err) {
    if (!out || !children || (id == HR_LIST_TYPE ? count != 1 : id != HR_STRUCT_TYPE || count == 0))
        return hr_fail(err, HR_INVALID, "a list has one type of item, and a struct has one field or more");
    definition head = {.type = *out = name_of(id, children, count), .depth = 1, .parts = 1, .count = count};
    for (size_t i = 0; i < count; i++) {
        if (!hr_type_is_valid(children[i])) return hr_fail(err, HR_INVALID, "a child's type is not valid");
        const definition *child = find(children[i]);
        if (child && child->depth >= head.depth) head.depth = child->depth + 1;
        head.parts += hr_type_parts(children[i]);
    }
    if (head.depth > HR_MOST_NESTING || head.parts > MOST_PARTS)
        return hr_fail(err, HR_UNSUPPORTED, "a type nested more than %d deep, or of over %d parts", HR_MOST_NESTING,
                       MOST_PARTS);
    const definition *known = find(head.type);
    if (!known) return define(&head, children, err);
    if (known->count == count && memcmp(known->children, children, count * sizeof *children) == 0) return HR_OK;
    return hr_fail(err, HR_UNSUPPORTED, "two nested types have the same hash");
}

size_t hr_type_child_count(hr_type type) {
    const definition *known = find(type);
    return known ? known->count : 0;
}

hr_type hr_type_child(hr_type type, size_t index) {
    const definition *known = find(type);
    return known && index < known->count ? known->children[index] : (hr_type){0};
}

size_t hr_type_parts(hr_type type) {
    const definition *known = find(type);
    return known ? known->parts : 1;
}
