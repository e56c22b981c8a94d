/* Building columns from the rows of others, in few launches and with few bytes pinned at a time. */
#pragma once

#include "kernels/tables/move_abi.h"
#include "memory/chunk.h"

/* The rows of one or more plain chunks, in order. */
typedef struct {
    const hr_chunk *const *parts;
    size_t part_count;
    int64_t rows;     /* in all */
    const u32 *picks; /* with one part: the rows to take from it, or NULL for its first `rows` */
} hr_row_parts;

/* What a column needs in order to hold a set's rows. */
typedef struct {
    bool nullable;
    int64_t heap_bytes;
    int64_t child_bytes; /* an estimate; only for a set of one part */
    hr_span kept_heap;   /* borrowed: the parts' one heap, if it is small, or no larger than a copy of their text */
} hr_column_needs;

/* One for each column, in memory that the caller frees; NULL on failure. It waits once at most, for the heaps. */
hr_column_needs *hr_measure_columns(hr_scope *scope, const hr_row_parts *set);

/* Queues moves until a launch is full, or their sources are too large to keep pinned together. */
typedef struct {
    hr_scope *scope;
    const hr_row_parts *set;
    hr_scope sources;
    int64_t pinned_bytes, pin_budget;
    hr_move_args args;
} hr_mover;

void hr_mover_open(hr_mover *mover, hr_scope *scope, const hr_row_parts *set);

/* Moves one column of every part. `to` gives the kind and the destination, which stays pinned until a flush. */
void hr_mover_add(hr_mover *mover, size_t column, hr_move to);

/* Launches what is queued and lets go of its sources. A mover ends with a flush, also after a failure. */
void hr_mover_flush(hr_mover *mover);
