/* Making a decoded column narrow. Values are distinct if their bits are, so a float keeps its sign and its kind of NaN.
 */
#pragma once

#include "kernels/parquet/narrow_abi.h"
#include "kernels/parquet/values.h"
#include "kernels/tables/collective.h"

HR_FN u64 hr_narrow_whole(const hr_narrow_args *args, u32 row) {
    u32 unused_bits = 64 - 8 * args->width;
    u64 bits = hr_load_cell(args->column.values, args->width, row).low;
    return args->is_signed ? (u64)((i64)(bits << unused_bits) >> unused_bits) : bits;
}

HR_FN bool hr_narrow_is_long(const hr_narrow_args *args, hr_cell value) {
    return args->is_text && (u32)value.low > HR_INLINE_BYTES;
}

HR_FN str hr_narrow_text(const hr_narrow_args *args, u32 index) {
    return hr_view_text((const hr_view *)args->column.values + index, args->column.heap);
}

HR_FN u64 hr_narrow_mix(u64 hash, u64 word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ull;
    return hash ^ hash >> 32;
}

HR_FN u32 hr_narrow_first_slot(const hr_narrow_args *args, u32 index) {
    hr_cell value = hr_load_cell(args->column.values, args->width, index);
    u64 hash = hr_narrow_mix(0, value.low);
    if (hr_narrow_is_long(args, value)) {
        str text = hr_narrow_text(args, index);
        for (u32 at = 0; at < text.size; at += 8) hash = hr_narrow_mix(hash, hr_str_word(text, at));
    } else {
        hash = hr_narrow_mix(hash, value.high);
    }
    return (u32)hash & (args->slot_count - 1);
}

HR_FN bool hr_narrow_are_same(const hr_narrow_args *args, u32 one, u32 other) {
    hr_cell a = hr_load_cell(args->column.values, args->width, one);
    hr_cell b = hr_load_cell(args->column.values, args->width, other);
    if (a.low != b.low || a.high == b.high || !hr_narrow_is_long(args, a)) return a.low == b.low && a.high == b.high;
    str left = hr_narrow_text(args, one), right = hr_narrow_text(args, other);
    for (u32 at = 0; at < left.size; at += 8)
        if (hr_str_word(left, at) != hr_str_word(right, at)) return false;
    return true;
}

/* False once there are too many distinct values. That is seen before the table can fill. */
HR_FN bool hr_narrow_insert(const hr_narrow_args *args, u32 index) {
    hr_column_tally *tally = args->tally;
    for (u32 slot = hr_narrow_first_slot(args, index);; slot = (slot + 1) & (args->slot_count - 1)) {
        u32 holder = hr_load_relaxed_u32(&args->slots[slot].holder);
        if (holder && hr_narrow_are_same(args, holder - 1, index)) return true;
        if (hr_load_relaxed_u32(&tally->distinct) > args->most_distinct) return false;
        if (holder) continue;
        holder = hr_atomic_cas_u32(&args->slots[slot].holder, 0, index + 1);
        if (holder && hr_narrow_are_same(args, holder - 1, index)) return true;
        if (holder) continue;
        args->slots[slot].code = hr_atomic_add_u32(&tally->distinct, 1);
        hr_cell value = hr_load_cell(args->column.values, args->width, index);
        if (hr_narrow_is_long(args, value)) hr_atomic_add_u64(&tally->text_bytes, (u32)value.low);
        return true;
    }
}

HR_KERNEL(hr_study_column, hr_narrow_args) {
    u64 inverted_least = 0, greatest = 0, nulls = 0;
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size()) {
        bool is_valid = hr_is_valid(args->column.valid, (u32)row);
        nulls += !is_valid;
        if (args->slots || !is_valid) continue;
        u64 key = hr_narrow_whole(args, (u32)row) ^ (args->is_signed ? HR_SIGN_OF_KEY : 0);
        if (~key > inverted_least) inverted_least = ~key;
        if (key > greatest) greatest = key;
    }
    inverted_least = hr_warp_greatest_u64(inverted_least);
    greatest = hr_warp_greatest_u64(greatest);
    nulls = hr_warp_sum_u64(nulls);
    if (hr_lane() == 0) {
        hr_atomic_max_u64(&args->tally->inverted_least, inverted_least);
        hr_atomic_max_u64(&args->tally->greatest, greatest);
        hr_atomic_add_u64(&args->tally->nulls, nulls);
    }
    for (i64 i = hr_grid_thread(); args->slots && i < args->value_count; i += hr_grid_size())
        if (!hr_narrow_insert(args, (u32)i)) break;
}

HR_FN void hr_narrow_copy_value(const hr_narrow_args *args, hr_distinct_slot slot) {
    hr_cell value = hr_load_cell(args->column.values, args->width, slot.holder - 1);
    if (hr_narrow_is_long(args, value)) {
        str text = hr_narrow_text(args, slot.holder - 1);
        u64 offset = hr_atomic_add_u64(&args->tally->text_bytes_placed, text.size);
        for (u32 i = 0; i < text.size; i++) args->heap[offset + i] = text.bytes[i];
        value = hr_cell_of_view(hr_view_of(text, offset));
    }
    hr_store_cell(args->dictionary, args->width, slot.code, value);
}

HR_FN u32 hr_narrow_code(const hr_narrow_args *args, u32 row) {
    const hr_device_column *column = &args->column;
    if (!hr_is_valid(column->valid, row)) return 0;
    if (!args->slots) return (u32)(hr_narrow_whole(args, row) - (u64)args->base);
    u32 index = hr_row_or_code(column, row);
    u32 slot = hr_narrow_first_slot(args, index);
    while (!hr_narrow_are_same(args, args->slots[slot].holder - 1, index)) slot = (slot + 1) & (args->slot_count - 1);
    return args->slots[slot].code;
}

HR_KERNEL(hr_narrow_column, hr_narrow_args) {
    for (i64 i = hr_grid_thread(); i < args->slot_count; i += hr_grid_size())
        if (args->slots[i].holder) hr_narrow_copy_value(args, args->slots[i]);
    for (i64 row = hr_grid_thread(); args->code_width && row < args->rows; row += hr_grid_size())
        hr_store_cell(args->codes, args->code_width, (u32)row, hr_cell_of(hr_narrow_code(args, (u32)row), 0));
}
