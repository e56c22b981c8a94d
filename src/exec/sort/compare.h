/* Sorting by comparison, which suits few rows. */
#pragma once

#include "exec/sort/sort.h"
#include "kernels/tables/sort_abi.h"

/* So many rows are sorted in two launches. */
enum { HR_SMALL_SORT_ROWS = 8192 };

/* The most rows that are sorted sooner by comparing than in rounds: those that leave the device with threads to spare.
 */
int64_t hr_most_compared_rows(const hr_run *run);

/* Pins the chunk's key columns, and describes them on the device. */
hr_sort_fields hr_pin_sort_keys(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *keys, size_t key_count);

/* Writes `rows` (NULL for the first `count`) to another array in order, with ties by row id. It does not wait. */
void hr_merge_sort(hr_scope *scope, hr_sort_fields keys, const u32 *rows, int64_t count, u32 *sorted);

static inline u32 *hr_scratch_rows(hr_scope *scope, int64_t count) {
    return hr_scope_scratch(scope, count * (int64_t)sizeof(u32));
}
