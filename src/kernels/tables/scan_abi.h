/* Prefix sums and row selection. Both cut their input into ranges of a block each, and take two launches: one totals
 * each range, and in the other a block adds up the totals before its own. One range needs only the second launch. */
#pragma once

#include "kernels/types.h"

typedef struct {
    i64 items, per_range;
    u64 *totals; /* one per range */
    u32 count;
} hr_scan_ranges;

typedef struct {
    hr_scan_ranges ranges;
    const u32 *counts;
    u64 *sums;
} hr_prefix_sum_args;

enum { HR_FLAGS_PER_MASK = 32 };

typedef struct {
    hr_scan_ranges ranges; /* of masks */
    const u8 *flags;       /* aligned down to 16 bytes; those in [first, end) count */
    i64 first, end;
    u32 *masks; /* the flags as bits, so that the second launch reads an eighth as much; NULL for one range */
    u32 *rows;
} hr_select_args;
