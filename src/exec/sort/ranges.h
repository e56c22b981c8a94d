/* Dealing out rows that are too many to sort at once into ranges, which are then sorted one by one. */
#pragma once

#include "exec/sort/bounds.h"

typedef struct {
    const hr_sort_request *request;
    hr_bounds bounds;
    hr_pile batch; /* small chunks are dealt together, so that the pieces are not smaller still */
    int64_t batch_budget, rows_dealt;
    size_t count;
    hr_pile piles[HR_MAX_RANGES];
} hr_ranges;

/* Ranges that should each fit `budget` when they have `expected_rows` in all, if those are like the rows of `first`. It
 * adds those rows, of which there are at least two, and leaves `first` empty. NULL on failure. */
hr_ranges *hr_ranges_open(hr_scope *scope, const hr_sort_request *request, int64_t budget, hr_pile *first,
                          int64_t expected_rows);

/* Takes the chunk, even on failure. */
void hr_ranges_add(hr_scope *scope, hr_ranges *ranges, hr_chunk *chunk);

/* After this every row is in one of the piles. */
void hr_ranges_flush(hr_scope *scope, hr_ranges *ranges);

/* Accepts NULL. */
void hr_ranges_free(hr_ranges *ranges);
