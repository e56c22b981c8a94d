/* Making one text, or one list, of each run of rows. */
#pragma once

#include "kernels/operators/runs_of_keys_abi.h"
#include "kernels/tables/children.h"

HR_FN str hr_text_or_empty(const hr_device_column *column, i64 row) {
    if (!hr_is_valid(column->valid, (u32)row)) return hr_str(0, 0);
    return hr_view_text((const hr_view *)column->values + row, column->heap);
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

HR_FN i64 hr_first_row_of_run(const hr_runs_args *args, i64 run) {
    return run == args->runs ? args->rows : args->starts ? args->starts[run] : run;
}

HR_KERNEL(hr_runs_as_lists, hr_runs_args) {
    for (i64 run = hr_grid_thread(); run < args->runs; run += hr_grid_size())
        args->lists[run] = HR_RANGE(hr_first_row_of_run(args, run), hr_first_row_of_run(args, run + 1));
}

HR_KERNEL(hr_runs_view, hr_runs_args) {
    for (i64 run = hr_grid_thread(); run < args->runs; run += hr_grid_size()) {
        u64 start = args->sums[hr_first_row_of_run(args, run)], end = args->sums[hr_first_row_of_run(args, run + 1)];
        args->joined[run] = hr_view_of(hr_str(args->heap + start, (u32)(end - start)), start);
    }
}
