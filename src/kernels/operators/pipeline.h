/* Loads and stores for generated kernels. */
#pragma once

#include "kernels/column.h"
#include "kernels/operators/pipeline_abi.h"

/* The row itself in a plain column, and its code in any other. */
HR_FN u32 hr_row_or_code(const hr_device_column *column, u32 row) {
    return column->encoding == HR_PLAIN ? row : hr_load_code(column->codes, column->code_width, row);
}

HR_FN i128 hr_wide_of_words(u64 low, u64 high) {
    return (i128)((u128)high << 64 | low);
}

/* Long text is only pointed at, and counted, so that the host can size its heap exactly (hr_adopt_text). */
HR_FN hr_view hr_loose_view(str text, u64 *long_bytes) {
    hr_view view = hr_view_of(text, 0);
    if (text.size > HR_INLINE_BYTES) {
        view.segment = (u32)(u64)text.bytes;
        view.offset = (u32)((u64)text.bytes >> 32);
        *long_bytes += text.size;
    }
    return view;
}

/* Every lane calls it, once its rows are done. */
HR_FN void hr_add_to_counter(u64 *counter, u64 amount) {
    u64 total = hr_warp_sum_u64(amount);
    if (hr_lane() == 0 && total) hr_atomic_add_u64(counter, total);
}
