/* Operations on nested values, which are ranges of their children, and on the texts that lists are made from. */
#pragma once

#include "kernels/functions/spans.h"
#include "kernels/operations/operation.h"
#include "kernels/order.h"

HR_OPERATION i64 hr_op_list_len(u64 range) {
    return hr_range_length(range);
}

HR_OPERATION u32 hr_op_row_of_fields(u64 range) {
    return hr_range_start(range);
}

/* A negative index counts from the end. */
HR_OPERATION i64 hr_op_index_among(i64 index, i64 count, hr_validity *valid) {
    if (index < 0) index += count;
    *valid = index >= 0 && index < count;
    return index;
}

HR_OPERATION u32 hr_op_row_of_item(u64 range, i64 index, hr_validity *valid) {
    return hr_range_start(range) + (u32)hr_op_index_among(index, hr_range_length(range), valid);
}

/* What a negative offset leaves before the start still uses up `length`. */
HR_OPERATION u64 hr_op_list_slice(u64 range, i64 offset, u64 length) {
    i128 count = hr_range_length(range), start = offset < 0 ? offset + count : offset, end = start + length;
    start = start < 0 ? 0 : start < count ? start : count;
    end = end < 0 ? 0 : end < count ? end : count;
    return HR_RANGE(hr_range_start(range) + (u32)start, hr_range_start(range) + (u32)end);
}

HR_FN void hr_put_key_text(hr_text_writer *out, str text) {
    for (u32 at = 0; at < text.size; at++) {
        hr_put_byte(out, text.bytes[at]);
        if (!text.bytes[at]) hr_put_byte(out, 1);
    }
    hr_put_little_endian(out, 0, 2);
}

HR_FN void hr_put_key_number(hr_text_writer *out, hr_any value, u32 shape) {
    bool is_float = HR_FAMILY_OF(shape) == HR_HELD_FLOAT;
    u32 width = is_float ? 8 : HR_WIDTH_OF(shape);
    u128 rank = is_float ? (u128)hr_rank_f64(hr_as_float(value, shape)) : (u128)hr_as_whole(value, shape);
    if (HR_FAMILY_OF(shape) == HR_HELD_SIGNED) rank ^= (u128)1 << (8 * width - 1);
    while (width-- > 0) hr_put_byte(out, (u8)(rank >> (8 * width)));
}

/* Bytes that are equal and ordered as the values are, one after another, with null the least. */
HR_HEAVY_OPERATION str hr_op_ordered_bytes(const hr_launch_state *launch, hr_arguments values) {
    hr_text_writer out = hr_new_text_writer();
    do {
        HR_OVER_ARGUMENTS
        for (u32 i = 0; i < values.count; i++) {
            hr_put_byte(&out, hr_has_argument(values, i));
            if (!hr_has_argument(values, i)) continue;
            if (HR_FAMILY_OF(values.operands[i]) == HR_HELD_TEXT)
                hr_put_key_text(&out, hr_str_of_any(hr_argument(values, i)));
            else
                hr_put_key_number(&out, hr_argument(values, i), values.operands[i]);
        }
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_OPERATION i64 hr_op_span_count(str spans) {
    return spans.size / HR_SPAN_BYTES;
}

/* A span that ends before it starts is a null. */
HR_OPERATION str hr_op_text_of_span(str text, str spans, i64 index, hr_validity *valid) {
    hr_range span = hr_str_word(spans, (u32)index * HR_SPAN_BYTES);
    *valid = (u32)span <= (u32)(span >> 32) && span >> 32 <= text.size;
    return *valid ? hr_str(text.bytes + hr_range_start(span), hr_range_length(span)) : hr_str(0, 0);
}

HR_OPERATION i64 hr_op_start_of_span(str spans, i64 index) {
    return (u32)hr_str_word(spans, (u32)index * HR_SPAN_BYTES);
}

/* Of the numbers below `count`, those that are left once each of `removed` has had the last one put in its place. They
 * are given as spans' starts. `removed` is the ordered bytes of UInt32s. */
HR_HEAVY_OPERATION str hr_op_swap_remove(const hr_launch_state *launch, i64 count, str removed) {
    hr_text_writer out = hr_new_text_writer();
    out.size = count <= 0 ? 0 : (u64)count > HR_MAX_TEXT_SIZE ? (u64)count : ((u64)count + 1) * HR_SPAN_BYTES;
    if (!hr_start_writing(&out, launch)) return hr_str(0, 0);
    u32 *numbers = (u32 *)(((u64)out.bytes + 7) & ~7ull), *places = numbers + 1, left = (u32)count;
    for (u32 i = 0; i < left; i++) numbers[2 * i] = places[2 * i] = i;
    for (u32 at = 0; at < removed.size; at += removed.bytes[at] ? 5 : 1) {
        u32 number = (u32)(hr_byte_swap_u64(hr_str_word(removed, at + 1)) >> 32);
        if (!removed.bytes[at] || number >= count || places[2 * number] >= left) continue;
        u32 place = places[2 * number], last = numbers[2 * --left];
        numbers[2 * place] = last;
        places[2 * last] = place;
        places[2 * number] = HR_NO_ROW;
    }
    return hr_str((const u8 *)numbers, left * HR_SPAN_BYTES);
}

HR_HEAVY_OPERATION str hr_op_split(const hr_launch_state *launch, str text, str separator, u64 limit, bool inclusive) {
    return hr_split_text(launch, text, separator, limit, inclusive);
}

HR_HEAVY_OPERATION str hr_op_regex_split(const hr_launch_state *launch, str text, str compiled, bool inclusive) {
    return hr_regex_split(launch, text, compiled, inclusive);
}

HR_HEAVY_OPERATION str hr_op_regex_extract_all(const hr_launch_state *launch, str text, str compiled) {
    return hr_regex_extract_all(launch, text, compiled);
}
