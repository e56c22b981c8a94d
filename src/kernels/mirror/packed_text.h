#pragma once

#include "kernels/column.h"
#include "kernels/mirror/packed_text_abi.h"

HR_KERNEL(hr_packed_text_measure, hr_packed_text_args) {
    const hr_view *views = (const hr_view *)args->column.values;
    const u8 *valid = args->column.valid;
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        args->sizes[row] = hr_is_valid(valid, (u32)row) ? views[row].size : 0;
    if (!args->validity) return;
    for (i64 byte = hr_grid_thread(); byte * 8 < args->rows; byte += hr_grid_size()) {
        u32 bits = 0;
        for (u32 bit = 0; bit < 8 && byte * 8 + bit < args->rows; bit++) bits |= (u32)valid[byte * 8 + bit] << bit;
        args->validity[byte] = (u8)bits;
    }
}

HR_KERNEL(hr_packed_text_write, hr_packed_text_args) {
    const hr_view *views = (const hr_view *)args->column.values;
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size()) {
        u32 size = args->sizes[row];
        if (size == 0) continue;
        const u8 *from = hr_view_text(views + row, args->column.heap).bytes;
        u8 *to = args->text + args->offsets[row];
        for (u32 i = 0; i < size; i++) to[i] = from[i];
    }
}
