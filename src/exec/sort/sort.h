/* Sorting and top-k. */
#pragma once

#include "base/watch.h"
#include "memory/source.h"

typedef struct {
    size_t column;
    bool descending, nulls_last;
} hr_sort_column;

/* The row ids of a plain chunk in stable sorted order, in the scope's scratch memory. */
const u32 *hr_sort_rows(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *keys, size_t key_count);

typedef struct {
    const hr_sort_column *keys; /* outlives the source */
    size_t key_count;
    size_t output_count; /* the leading columns that the result has; any others are only keys */
    int64_t limit;       /* only the first rows are wanted, so only so many are kept; or HR_ALL_ROWS */
    hr_watch *watch;     /* optional */
} hr_sort_request;

/* The plain chunks of `input` in stable sorted order. It takes `input`, even on failure, and drains it at the first
 * `next`. Its facts are those of `input`. The rows may be many times the pool's limit. */
HR_MUST_CHECK hr_status hr_sort_open(const hr_run *run, hr_source *input, const hr_sort_request *request,
                                     hr_source **out, hr_error *err);

/* What the rows of a sort may take before it partitions them, with `room` bytes free. */
int64_t hr_sort_budget(int64_t room);
