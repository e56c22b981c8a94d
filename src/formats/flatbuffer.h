/* Reading a FlatBuffer, as Arrow's metadata are. Whatever lies out of bounds reads as zero. */
#pragma once

#include "base/bytes.h"

/* A position in the buffer. Zero stands for something absent. */
typedef uint64_t hr_place;

static inline uint64_t hr_flat_load(hr_bytes buffer, hr_place at, size_t width) {
    uint64_t value = 0;
    if (at < buffer.size && width <= buffer.size - at) memcpy(&value, buffer.bytes + at, width);
    return value;
}

static inline hr_place hr_flat_root(hr_bytes buffer) {
    return hr_flat_load(buffer, 0, 4);
}

static inline hr_place hr_flat_follow(hr_bytes buffer, hr_place at) {
    return at ? at + hr_flat_load(buffer, at, 4) : 0;
}

/* A table starts with the distance back to a list of its members' offsets. */
static inline hr_place hr_flat_member(hr_bytes buffer, hr_place table, size_t index) {
    hr_place offsets = table - (hr_place)(int32_t)hr_flat_load(buffer, table, 4);
    size_t entry = 4 + 2 * index;
    uint64_t offset = table && entry < hr_flat_load(buffer, offsets, 2) ? hr_flat_load(buffer, offsets + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static inline int64_t hr_flat_number(hr_bytes buffer, hr_place table, size_t index, size_t width, int64_t otherwise) {
    hr_place at = hr_flat_member(buffer, table, index);
    return at ? (int64_t)hr_flat_load(buffer, at, width) : otherwise;
}

static inline hr_place hr_flat_child(hr_bytes buffer, hr_place table, size_t index) {
    return hr_flat_follow(buffer, hr_flat_member(buffer, table, index));
}

/* Of a list whose items take `width` bytes; zero unless they are all there. */
static inline size_t hr_flat_count(hr_bytes buffer, hr_place list, size_t width) {
    size_t count = hr_flat_load(buffer, list, 4);
    return list && list + 4 + count * width <= buffer.size ? count : 0;
}

static inline hr_bytes hr_flat_string(hr_bytes buffer, hr_place table, size_t index) {
    hr_place at = hr_flat_child(buffer, table, index);
    size_t size = hr_flat_count(buffer, at, 1);
    return size ? (hr_bytes){buffer.bytes + at + 4, size} : (hr_bytes){0};
}

/* Of a list of tables. */
static inline hr_place hr_flat_listed(hr_bytes buffer, hr_place list, size_t index) {
    return index < hr_flat_count(buffer, list, 4) ? hr_flat_follow(buffer, list + 4 + 4 * index) : 0;
}

/* Of a list of 64-bit numbers, or of structs of them. */
static inline int64_t hr_flat_word(hr_bytes buffer, hr_place list, size_t index) {
    return list ? (int64_t)hr_flat_load(buffer, list + 4 + 8 * index, 8) : 0;
}

/* The members of Arrow's Field, and the kinds of its type. */
enum { HR_FIELD_NAME, HR_FIELD_TYPE_ID = 2, HR_FIELD_TYPE, HR_FIELD_DICTIONARY, HR_FIELD_CHILDREN };

enum {
    HR_FLAT_NULL = 1,
    HR_FLAT_INT,
    HR_FLAT_FLOAT,
    HR_FLAT_BINARY,
    HR_FLAT_UTF8,
    HR_FLAT_BOOL,
    HR_FLAT_DECIMAL,
    HR_FLAT_DATE,
    HR_FLAT_TIME,
    HR_FLAT_TIMESTAMP,
    HR_FLAT_INTERVAL,
    HR_FLAT_LIST,
    HR_FLAT_STRUCT,
    HR_FLAT_UNION,
    HR_FLAT_FIXED_BINARY,
    HR_FLAT_FIXED_LIST,
    HR_FLAT_MAP,
    HR_FLAT_DURATION,
    HR_FLAT_LARGE_BINARY,
    HR_FLAT_LARGE_UTF8,
    HR_FLAT_LARGE_LIST,
    HR_FLAT_RUNS,
    HR_FLAT_BINARY_VIEW,
    HR_FLAT_UTF8_VIEW
};
