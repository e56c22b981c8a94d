/* Arguments of the kernels that take packed lists apart, and that put them together. */
#pragma once

#include "kernels/column_abi.h"

typedef struct {
    hr_device_column lists;
    i64 rows;
    u32 width;       /* of an item's value; zero for text */
    u32 *counts;     /* of each list's items */
    const u64 *sums; /* the items before each row, by the first list column */
    u32 *starts;     /* for text: where each item starts in its list */

    i64 first, count; /* the items to write */
    u32 *parents;
    hr_view *items;
} hr_explode_args;

enum { HR_RUN_PIECE_BYTES = 32 };

typedef struct {
    hr_device_column parts;
    i64 rows, runs;
    u32 *sizes;
    const u64 *sums;   /* the bytes before each row */
    const u32 *starts; /* each run's first row; NULL if that is its number */
    u8 *heap;
    hr_view *joined;
} hr_runs_args;
