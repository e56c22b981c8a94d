/* Bytes that belong to somebody else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *bytes; /* NULL for none */
    size_t size;
} hr_bytes;

static inline bool hr_bytes_equal(hr_bytes a, hr_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static inline hr_bytes hr_bytes_of(const char *text) {
    return (hr_bytes){(const uint8_t *)text, strlen(text)};
}
