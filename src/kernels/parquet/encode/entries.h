/* The levels of a leaf, found by going down from its column one list or struct at a time. */
#pragma once

#include "kernels/parquet/encode/encode_abi.h"
#include "kernels/tables/children.h"

/* HR_NO_ROW if the entry is null, here or further up. */
HR_FN u32 hr_row_of_entry(const hr_descent_args *args, i64 entry) {
    u32 row = args->from.rows ? args->from.rows[entry] : (u32)entry;
    if (row == HR_NO_ROW || hr_is_valid(args->valid, row)) return row;
    if (!args->is_optional) *args->has_forbidden_null = 1;
    return HR_NO_ROW;
}

HR_KERNEL(hr_count_entries, hr_descent_args) {
    for (i64 entry = hr_grid_thread(); entry < args->from.count; entry += hr_grid_size()) {
        u32 row = hr_row_of_entry(args, entry);
        u32 items = row != HR_NO_ROW && args->is_list ? hr_range_length(args->ranges[row]) : 0;
        args->counts[entry] = items ? items : args->is_list || row != HR_NO_ROW;
    }
}

/* At the leaf, `to` gets the rows of the values alone. */
HR_KERNEL(hr_descend_entries, hr_descent_args) {
    for (i64 entry = hr_grid_thread(); entry < args->to.count; entry += hr_grid_size()) {
        i64 above = args->is_list ? hr_row_holding(args->sums, 0, args->from.count, (u64)entry) : entry;
        u32 place = args->is_list ? (u32)((u64)entry - args->sums[above]) : 0, row = hr_row_of_entry(args, above);
        u32 definition =
            (args->from.rows ? args->from.definitions[above] : 0) + (args->is_optional && row != HR_NO_ROW);
        if (!args->is_leaf) {
            hr_range range = row == HR_NO_ROW ? 0 : args->ranges[row];
            args->to.rows[entry] = hr_range_length(range) ? hr_range_start(range) + place : HR_NO_ROW;
            definition += args->is_list && hr_range_length(range);
        } else if (row != HR_NO_ROW) {
            args->to.rows[args->sums[entry]] = row;
        }
        args->to.definitions[entry] = (u8)definition;
        if (args->is_list)
            args->to.repetitions[entry] = (u8)(place                    ? args->repetition
                                               : args->from.repetitions ? args->from.repetitions[above]
                                                                        : 0);
    }
}

HR_KERNEL(hr_follow_marks, hr_marks_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) args->to[i] = args->sums[args->from[i]];
}
