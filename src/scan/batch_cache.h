/* The column cache for formats that decode a batch's columns together. A batch is found only whole, and only by a scan
 * that cuts the same files in the same places. */
#pragma once

#include "memory/chunk.h"
#include "scan/ranges.h"

typedef struct {
    const hr_run *run;
    const char *const *keys; /* for each column; equal ones make equal values of equal bytes. NULL if it is off. */
    size_t column_count;
    int64_t room; /* how much more of this scan may stay */
} hr_batch_cache;

hr_batch_cache hr_batch_cache_open(const hr_run *run, const char *const *keys, size_t column_count);

/* A batch's parts lie end to end, counted in bytes or in rows. One thread at a time calls each of these. */
hr_chunk *hr_batch_cache_find(const hr_batch_cache *cache, const hr_placed_range *parts, size_t count);
bool hr_batch_cache_wants(const hr_batch_cache *cache, const hr_placed_range *parts, size_t count);
void hr_batch_cache_keep(hr_batch_cache *cache, const hr_placed_range *parts, size_t count, const hr_chunk *batch);
