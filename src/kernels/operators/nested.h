/* Taking packed lists apart, and putting them together. */
#pragma once

#include "kernels/functions/items.h"
#include "kernels/operators/nested_abi.h"

HR_FN str hr_text_or_empty(const hr_device_column *column, i64 row) {
    if (!hr_is_valid(column->valid, (u32)row)) return hr_str(0, 0);
    return hr_view_text((const hr_view *)column->values + row, column->heap);
}

/* The row whose share of the rising `sums` holds `place`, from row `low` on. */
HR_FN i64 hr_row_holding(const u64 *sums, i64 low, i64 rows, u64 place) {
    for (i64 high = rows; high - low > 1;) {
        i64 middle = (low + high) / 2;
        low = sums[middle] <= place ? middle : low;
        high = low == middle ? high : middle;
    }
    return low;
}

HR_FN hr_items hr_exploded_list(const hr_explode_args *args, i64 row) {
    return hr_items_of(hr_text_or_empty(&args->lists, row), args->width, HR_HELD_TEXT);
}

HR_KERNEL(hr_explode_count, hr_explode_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        args->counts[row] = hr_count_items(hr_exploded_list(args, row));
}

HR_KERNEL(hr_explode_locate, hr_explode_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size()) {
        hr_items items = hr_exploded_list(args, row);
        for (u64 item = args->sums[row]; item < args->sums[row + 1]; item++) {
            args->starts[item] = items.end;
            hr_next_item(&items);
        }
    }
}

HR_KERNEL(hr_explode_parents, hr_explode_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size())
        args->parents[i] = (u32)hr_row_holding(args->sums, 0, args->rows, (u64)(args->first + i));
}

/* An item that is too long for its view is in a list that was too, so it lies in the same heap. */
HR_KERNEL(hr_explode_items, hr_explode_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) {
        u32 row = args->parents[i];
        u64 item = (u64)(args->first + i);
        hr_items items = hr_exploded_list(args, row);
        if (args->width)
            hr_skip_items(&items, item - args->sums[row]);
        else
            items.end = args->starts[item];
        str whole = hr_next_item(&items) ? hr_whole_item(items) : hr_str(0, 0);
        args->items[i] = hr_view_of(whole, (u64)whole.bytes - (u64)args->lists.heap);
    }
}

HR_KERNEL(hr_runs_measure, hr_runs_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        args->sizes[row] = hr_text_or_empty(&args->parts, row).size;
}

/* Threads share out the heap's bytes, not the rows, so a long part is no slower than many short ones. */
HR_KERNEL(hr_runs_copy, hr_runs_args) {
    u64 total = args->sums[args->rows], stride = (u64)hr_grid_size() * HR_RUN_PIECE_BYTES;
    for (u64 piece = (u64)hr_grid_thread() * HR_RUN_PIECE_BYTES; piece < total; piece += stride) {
        i64 row = hr_row_holding(args->sums, 0, args->rows, piece);
        u64 end = piece + HR_RUN_PIECE_BYTES < total ? piece + HR_RUN_PIECE_BYTES : total, word = 0;
        for (u64 at = piece; at < end; row++) {
            if (args->sums[row + 1] == at) row = hr_row_holding(args->sums, row, args->rows, at);
            str part = hr_text_or_empty(&args->parts, row);
            for (u32 from = (u32)(at - args->sums[row]); from < part.size && at < end; from++) {
                word |= (u64)part.bytes[from] << (8 * (at % 8));
                if (++at % 8 != 0 && at < end) continue;
                ((u64 *)args->heap)[(at - 1) / 8] = word;
                word = 0;
            }
        }
    }
}

HR_KERNEL(hr_runs_view, hr_runs_args) {
    for (i64 run = hr_grid_thread(); run < args->runs; run += hr_grid_size()) {
        u64 start = args->sums[args->starts ? args->starts[run] : run];
        u64 end = args->sums[run + 1 == args->runs ? args->rows : args->starts ? args->starts[run + 1] : run + 1];
        args->joined[run] = hr_view_of(hr_str(args->heap + start, (u32)(end - start)), start);
    }
}
