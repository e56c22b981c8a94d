#pragma once

#include "kernels/functions/utf8.h"
#include "kernels/ipc/arrays_abi.h"

HR_FN hr_ipc_piece hr_ipc_piece_with(const hr_ipc_args *args, i64 row) {
    i64 low = 0;
    for (i64 high = args->piece_count; high - low > 1;) {
        i64 middle = (low + high) / 2;
        if (args->pieces[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return args->pieces[low];
}

/* False if it lies outside the array's text. */
HR_FN bool hr_ipc_find_text(const hr_ipc_args *args, hr_ipc_piece piece, i64 row, str *out) {
    const u8 *values = args->stored + piece.values;
    i64 index = 0, start, end;
    if (args->value_bits == 8 * sizeof(hr_view)) {
        const hr_view *view = (const hr_view *)values + row;
        *out = hr_str((const u8 *)view + 4, view->size);
        if (view->size <= HR_INLINE_BYTES) return true;
        index = view->segment;
        start = view->offset;
        end = start + view->size;
    } else {
        start = args->value_bits == 32 ? ((const i32 *)values)[row] : ((const i64 *)values)[row];
        end = args->value_bits == 32 ? ((const i32 *)values)[row + 1] : ((const i64 *)values)[row + 1];
    }
    if (index >= piece.text_count) return false;
    hr_ipc_text text = args->texts[piece.first_text + index];
    if (start < text.first_offset || end < start || end - text.first_offset > text.size || end - start >= 1u << 31)
        return false;
    *out = hr_str(args->heap + text.position + (start - text.first_offset), (u32)(end - start));
    return true;
}

HR_KERNEL(hr_read_ipc_arrays, hr_ipc_args) {
    for (i64 i = hr_grid_thread(); i < args->rows; i += hr_grid_size()) {
        hr_ipc_piece piece = hr_ipc_piece_with(args, i);
        i64 row = i - piece.first_row;
        bool is_valid = piece.valid < 0 || (args->stored[piece.valid + row / 8] >> row % 8 & 1);
        if (args->valid) args->valid[i] = is_valid;
        if (args->booleans) args->booleans[i] = args->stored[piece.values + row / 8] >> row % 8 & 1;
        if (args->short_decimals) {
            const i64 *words = (const i64 *)(args->stored + piece.values) + 2 * row;
            args->short_decimals[i] = words[0];
            if (is_valid && words[1] != words[0] >> 63) *args->has_fault = 1;
        }
        if (!args->views) continue;
        str text = hr_str(args->heap, 0);
        bool is_sound = !is_valid || (hr_ipc_find_text(args, piece, row, &text) &&
                                      (!args->is_utf8 || hr_is_ascii(text) || hr_is_utf8(text)));
        if (!is_sound) *args->has_fault = 1;
        if (!is_sound) text.size = 0;
        args->views[i] = hr_view_of(text, (u64)text.bytes - (u64)args->heap);
    }
}
