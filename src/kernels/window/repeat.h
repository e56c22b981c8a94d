/* Repeating rows. A thread takes one copy, so a row with very many costs no more than many rows with few. */
#pragma once

#include "kernels/window/window_abi.h"

HR_KERNEL(hr_repeat_rows, hr_repeat_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) {
        u64 copy = (u64)(args->first + i);
        u32 low = 0, high = args->rows;
        while (high - low > 1) {
            u32 middle = low + (high - low) / 2;
            if (args->sums[middle] <= copy)
                low = middle;
            else
                high = middle;
        }
        args->parents[i] = low;
        args->copies[i] = (i64)(copy - args->sums[low]);
    }
}
