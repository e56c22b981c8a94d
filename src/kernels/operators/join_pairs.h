/* Listing a join's pairs of rows. */
#pragma once

#include "kernels/column.h"
#include "kernels/operators/join_abi.h"

/* A row with no match is here only if the join keeps it, and then makes one pair. */
HR_KERNEL(hr_join_count_pairs, hr_join_pair_args) {
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        u32 count = 1;
        if (hr_is_valid(args->valid, (u32)row)) {
            u32 match = args->matches[row];
            if (args->matched && !args->matched[match]) args->matched[match] = 1;
            if (args->starts) count = (u32)(args->starts[match + 1] - args->starts[match]);
        }
        if (args->counts) args->counts[row] = count;
    }
}

/* The last row whose pairs start at or before `pair`. */
HR_FN u32 hr_join_row_of_pair(const u64 *sums, u32 row_count, u64 pair) {
    u32 low = 0, high = row_count;
    while (high - low > 1) {
        u32 middle = low + (high - low) / 2;
        if (sums[middle] <= pair)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* A thread for each pair, not each row, so that one key with most of the rows is as parallel as any other. */
HR_KERNEL(hr_join_write_pairs, hr_join_pair_args) {
    for (i64 i = hr_grid_thread(); i < args->pair_count; i += hr_grid_size()) {
        u64 pair = args->first_pair + i;
        u32 row, build_row = HR_NO_ROW;
        if (!args->matches) {
            row = (u32)(pair / args->build_row_count);
            build_row = (u32)(pair % args->build_row_count);
        } else {
            row = args->starts ? hr_join_row_of_pair(args->sums, args->row_count, pair) : (u32)pair;
            if (hr_is_valid(args->valid, row)) build_row = args->matches[row];
            if (args->starts && build_row != HR_NO_ROW)
                build_row = args->members[args->starts[build_row] + pair - args->sums[row]];
        }
        args->probe_rows[i] = row;
        args->build_rows[i] = build_row;
    }
}

HR_KERNEL(hr_join_flag_leftovers, hr_join_leftover_args) {
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        u32 representative = args->representatives[row];
        args->flags[row] = (representative != HR_NO_ROW && args->matched[representative]) == (args->want_matched != 0);
    }
}

/* Pairs rows of the table with no probing row. */
HR_KERNEL(hr_join_write_lone_rows, hr_join_lone_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) {
        args->probe_rows[i] = HR_NO_ROW;
        args->build_rows[i] = args->rows ? args->rows[args->first + i] : args->first + (u32)i;
    }
}
