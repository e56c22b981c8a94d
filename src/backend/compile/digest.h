/* SHA-256. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char hex[65];
} hr_digest;

hr_digest hr_digest_of(const void *bytes, size_t size);
