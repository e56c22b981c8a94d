/* Repeating rows. A thread takes one copy, so a row with very many costs no more than many rows with few. */
#pragma once

#include "kernels/tables/children.h"
#include "kernels/window/window_abi.h"

HR_KERNEL(hr_repeat_rows, hr_repeat_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) {
        u64 copy = (u64)(args->first + i);
        u32 low = (u32)hr_row_holding(args->sums, 0, args->rows, copy);
        args->parents[i] = low;
        args->copies[i] = (i64)(copy - args->sums[low]);
    }
}
