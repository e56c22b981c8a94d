/* Following nested values to their children. A thread takes one child, so a long list costs no more than many short. */
#pragma once

#include "kernels/column.h"
#include "kernels/tables/children_abi.h"

/* The row whose share of the rising `sums` holds `place`, from row `low` on. */
HR_FN i64 hr_row_holding(const u64 *sums, i64 low, i64 rows, u64 place) {
    for (i64 high = rows; high - low > 1;) {
        i64 middle = (low + high) / 2;
        low = sums[middle] <= place ? middle : low;
        high = low == middle ? high : middle;
    }
    return low;
}

/* Empty for a null. */
HR_FN hr_range hr_picked_range(const hr_children_args *args, i64 at) {
    u32 row = args->picks ? args->picks[at] : (u32)at;
    return row != HR_NO_ROW && hr_is_valid(args->valid, row) ? args->ranges[row] : 0;
}

HR_KERNEL(hr_count_children, hr_children_args) {
    for (i64 at = hr_grid_thread(); at < args->rows; at += hr_grid_size())
        args->counts[at] = hr_range_length(hr_picked_range(args, at));
}

HR_KERNEL(hr_list_children, hr_children_args) {
    for (i64 child = hr_grid_thread(); child < args->total; child += hr_grid_size()) {
        i64 at = args->sums ? hr_row_holding(args->sums, 0, args->rows, (u64)child) : child;
        hr_range range = hr_picked_range(args, at);
        u32 place = args->sums ? (u32)((u64)child - args->sums[at]) : 0;
        args->listed[child] = hr_range_length(range) ? hr_range_start(range) + place : HR_NO_ROW;
    }
}

/* With `sums`, the children now lie end to end. */
HR_KERNEL(hr_renumber_children, hr_children_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size()) {
        hr_range range = hr_picked_range(args, row);
        u32 start = args->first + (args->sums ? (u32)args->sums[row] : hr_range_start(range));
        ((hr_range *)args->ranges)[row] = HR_RANGE(start, start + hr_range_length(range));
    }
}

HR_KERNEL(hr_number_structs, hr_children_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        ((hr_range *)args->ranges)[row] = HR_RANGE(row, row + 1);
}

/* A range's two halves are written by the first and the last of its children. */
HR_KERNEL(hr_find_owned_rows, hr_owners_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size()) {
        u32 owner = args->owners[row];
        if (owner - args->first >= args->count) continue;
        u32 *halves = (u32 *)(args->ranges + (owner - args->first));
        if (!args->are_in_order) args->ranges[owner - args->first] = HR_RANGE(row, row + 1);
        if (args->are_in_order && (row == 0 || args->owners[row - 1] != owner)) halves[0] = (u32)row;
        if (args->are_in_order && (row + 1 == args->rows || args->owners[row + 1] != owner)) halves[1] = (u32)row + 1;
    }
}
