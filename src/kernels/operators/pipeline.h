/* Loads and stores for generated kernels. */
#pragma once

#include "kernels/operations/operation.h"
#include "kernels/operators/pipeline_abi.h"

/* A whole number is this plus its entry among the values, and one of the two is zero. A sum compiles to no branch. */
HR_FN u64 hr_offset_part(const hr_device_column *column, u32 code) {
    return column->encoding == HR_OFFSET ? (u64)column->base + code : 0;
}

HR_FN u32 hr_row_of_item(const hr_launch_head *head, u32 item) {
    return head->rows ? head->rows[item] : head->first + item;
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
