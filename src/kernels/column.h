/* Reading and writing columns. */
#pragma once

#include "kernels/column_abi.h"

/* Up to eight bytes at any alignment, little-endian and zero-extended. It reads only the words that hold them. */
HR_FN u64 hr_load_bytes(const u8 *bytes, u32 size) {
    if (size == 0) return 0;
    u32 skip = (u32)((u64)bytes & 7);
    const u64 *words = (const u64 *)(bytes - skip);
    u64 value = words[0] >> (8 * skip);
    if (skip + size > 8) value |= words[1] << (64 - 8 * skip);
    return size < 8 ? value & ((1ull << (8 * size)) - 1) : value;
}

/* The eight bytes from `at`, padded with zeros past the end. */
HR_FN u64 hr_str_word(str text, u32 at) {
    if (at >= text.size) return 0;
    return hr_load_bytes(text.bytes + at, text.size - at < 8 ? text.size - at : 8);
}

HR_FN str hr_str(const u8 *bytes, u32 size) {
    str text;
    text.bytes = bytes;
    text.size = size;
    return text;
}

HR_FN str hr_view_text(const hr_view *view, const u8 *heap) {
    hr_view held = *view;
    if (held.size <= HR_INLINE_BYTES) return hr_str((const u8 *)view + 4, held.size);
    return hr_str(heap + ((u64)held.segment << HR_SEGMENT_BITS) + held.offset, held.size);
}

/* The view of `text`, whose bytes lie, or will lie, at `heap_offset` if they are too many to inline. */
HR_FN hr_view hr_view_of(str text, u64 heap_offset) {
    hr_view view;
    u64 head = hr_str_word(text, 0);
    view.size = text.size;
    view.prefix = (u32)head;
    if (text.size <= HR_INLINE_BYTES) {
        view.segment = (u32)(head >> 32);
        view.offset = (u32)hr_str_word(text, 8);
    } else {
        view.segment = (u32)(heap_offset >> HR_SEGMENT_BITS);
        view.offset = (u32)heap_offset & ((1u << HR_SEGMENT_BITS) - 1);
    }
    return view;
}

HR_FN u32 hr_range_start(hr_range range) {
    return (u32)range;
}

HR_FN u32 hr_range_length(hr_range range) {
    return (u32)(range >> 32) - (u32)range;
}

HR_FN bool hr_is_valid(const u8 *valid, u32 row) {
    return !valid || valid[row];
}

/* The row itself in a plain column, and its code in any other. Every width is cut from a whole word: a branch for each
 * would keep a kernel from having the loads of several columns in flight. */
HR_FN u32 hr_row_or_code(const hr_device_column *column, u32 row) {
    u32 place = column->first_code + row, word = column->code_bits ? column->codes[place >> column->word_shift] : 0;
    return column->encoding == HR_PLAIN ? row : word >> (place * column->code_bits & 31) & column->code_mask;
}

/* A value of at most four bytes, zero-extended. */
HR_FN u32 hr_load_narrow(const void *values, u32 width, u32 row) {
    if (width == 1) return ((const u8 *)values)[row];
    if (width == 2) return ((const u16 *)values)[row];
    return width == 4 ? ((const u32 *)values)[row] : 0;
}
