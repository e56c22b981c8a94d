/* Finding where partitions and peers start. */
#pragma once

#include "kernels/window/arrange.h"

HR_FN hr_sort_fields hr_some_fields(hr_sort_fields all, u32 first, u32 end) {
    all.fields += first;
    all.count = end - first;
    return all;
}

HR_FN i32 hr_compare_to_previous(const hr_neighbours_args *args, u32 index, u32 first_field, u32 end_field) {
    hr_sort_fields earlier = hr_some_fields(index ? args->fields : args->previous, first_field, end_field);
    return hr_sort_compare_rows(earlier, index ? hr_listed_row(args->order.rows, index - 1) : 0,
                                hr_some_fields(args->fields, first_field, end_field),
                                hr_listed_row(args->order.rows, index));
}

HR_KERNEL(hr_window_neighbours, hr_neighbours_args) {
    bool order_breaks = false, layout_breaks = false;
    for (i64 step = hr_grid_thread(); step < args->order.count; step += hr_grid_size()) {
        u32 i = hr_toured_position(&args->order, step);
        i32 keys = -1, order = -1;
        if (i > 0 || args->previous.count) {
            if (args->starts_partition || !layout_breaks) keys = hr_compare_to_previous(args, i, 0, args->key_count);
            if (args->starts_peers || args->breaks)
                order = hr_compare_to_previous(args, i, args->key_count, args->fields.count);
        }
        if (args->starts_partition) args->starts_partition[i] = keys != 0;
        if (args->starts_peers) args->starts_peers[i] = keys != 0 || order != 0;
        order_breaks |= order > 0;
        layout_breaks |= keys > 0 || (keys == 0 && order > 0);
        if (!args->starts_partition && layout_breaks && (order_breaks || args->key_count == args->fields.count)) break;
    }
    bool breaks[HR_BREAK_KINDS] = {hr_ballot(order_breaks) != 0, hr_ballot(layout_breaks) != 0};
    for (u32 kind = 0; args->breaks && hr_lane() == 0 && kind < HR_BREAK_KINDS; kind++)
        if (breaks[kind] && !hr_load_relaxed_u32(args->breaks + kind)) hr_atomic_or_u32(args->breaks + kind, 1);
}

HR_KERNEL(hr_window_pack_runs, hr_list_runs_args) {
    for (i64 i = hr_grid_thread(); i * 32 < args->rows; i += hr_grid_size()) {
        u32 left = args->rows - (u32)i * 32, mask = hr_pack_16_flags(args->flags + i * 32);
        if (left > 16) mask |= hr_pack_16_flags(args->flags + i * 32 + 16) << 16;
        if (left < 32) mask &= (1u << left) - 1;
        args->runs.masks[i] = mask;
        args->counts[i] = hr_popcount_u32(mask);
    }
}

/* How many runs start at this row of the page or before it. */
HR_FN u32 hr_runs_through(const hr_runs *runs, u32 row) {
    return (u32)runs->before[row / 32] + hr_popcount_u32(runs->masks[row / 32] << (31 - row % 32));
}

HR_KERNEL(hr_window_list_runs, hr_list_runs_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        if (args->runs.masks[row / 32] >> row % 32 & 1)
            args->runs.starts[hr_runs_through(&args->runs, (u32)row) - 1] = (u32)row;
}

HR_FN hr_positions hr_run_of(const hr_runs *runs, i64 page_start, u32 row) {
    u32 started = runs->masks ? hr_runs_through(runs, row) : 0;
    hr_positions run;
    run.start = started ? page_start + runs->starts[started - 1] : runs->first_start;
    run.end = started < runs->count ? page_start + runs->starts[started] : runs->last_end;
    return run;
}

HR_KERNEL(hr_window_number_rows, hr_numbering_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) args->numbers[i] = args->first + i;
}
