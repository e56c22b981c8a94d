/* Compiled kernels on disk, shared by this user's processes. It never fails: what cannot be read is a miss, and what
 * cannot be written is skipped. */
#pragma once

#include "backend/compile/digest.h"
#include "base/writer.h"

typedef struct {
    char folder[2048]; /* empty if there is no usable one */
} hr_disk_cache;

/* Uses a folder "kernels" in HEADRACE_CACHE_DIR, or else in "headrace" in the user's cache folder. */
void hr_disk_cache_open(hr_disk_cache *cache);

/* Leaves `binary` empty on a miss. */
void hr_disk_cache_get(const hr_disk_cache *cache, const hr_digest *key, hr_writer *binary);

/* Now and then it also trims the cache. */
void hr_disk_cache_put(const hr_disk_cache *cache, const hr_digest *key, const hr_writer *binary);

/* Deletes the entries that were used least recently, until the rest fit. */
void hr_disk_cache_trim(const hr_disk_cache *cache, int64_t limit_bytes);
