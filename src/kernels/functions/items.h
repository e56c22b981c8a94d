/* Reading and writing packed lists and structs, whose layout docs/functions.md gives. Any bytes are safe to read. */
#pragma once

#include "kernels/functions/text_output.h"
#include "kernels/operations/operation_abi.h"
#include "kernels/order.h"

/* A walk over a packed value. `width` is that of an item's value, and zero for text. */
typedef struct {
    str list;
    u32 width, kind; /* an hr_family */
    u32 start, end;  /* of the current item, whole */
    str value;       /* empty for null text, and zeros for any other null */
    bool valid;
} hr_items;

HR_FN hr_items hr_items_of(str list, u32 width, u32 kind) {
    hr_items items;
    items.list = list;
    items.width = width;
    items.kind = kind;
    items.start = items.end = 0;
    items.value = hr_str(list.bytes, 0);
    items.valid = false;
    return items;
}

HR_FN bool hr_next_item(hr_items *items) {
    u32 left = items->list.size - items->end, head = items->width ? 1 : 4;
    if (left < head + items->width) return false;
    const u8 *bytes = items->list.bytes + items->end;
    u32 mark = items->width ? bytes[0] : (u32)hr_load_bytes(bytes, 4), size = items->width;
    if (!items->width && mark) size = mark - 1 < left - head ? mark - 1 : left - head;
    items->valid = mark != 0;
    items->value = hr_str(bytes + head, size);
    items->start = items->end;
    items->end += head + size;
    return true;
}

/* The item that starts at byte `start`. */
HR_FN hr_items hr_item_from(hr_items items, u32 start) {
    items.end = start;
    hr_next_item(&items);
    return items;
}

HR_FN str hr_whole_item(hr_items items) {
    return hr_str_between(items.list, items.start, items.end);
}

HR_FN void hr_skip_items(hr_items *items, u64 count) {
    if (items->width) {
        u32 left = (items->list.size - items->end) / (items->width + 1);
        items->end += (count < left ? (u32)count : left) * (items->width + 1);
    } else {
        while (count > 0 && hr_next_item(items)) count--;
    }
}

HR_FN u32 hr_count_items(hr_items items) {
    if (items.width) return items.list.size / (items.width + 1);
    u32 count = 0;
    while (hr_next_item(&items)) count++;
    return count;
}

/* Moves a new walk to an item; a negative index counts from the end. False if there is none. */
HR_FN bool hr_seek_item(hr_items *items, i64 index) {
    if (index < 0) index += hr_count_items(*items);
    if (index < 0) return false;
    hr_skip_items(items, (u64)index);
    return hr_next_item(items);
}

HR_FN u64 hr_item_bits(hr_items items) {
    return hr_str_word(items.value, 0);
}

HR_FN i128 hr_item_whole(hr_items items) {
    u64 low = hr_item_bits(items);
    if (items.width == 16) return (i128)((u128)hr_str_word(items.value, 8) << 64 | low);
    u32 unused = 64 - 8 * items.width;
    return items.kind == HR_HELD_SIGNED ? (i128)((i64)(low << unused) >> unused) : (i128)low;
}

HR_FN f64 hr_item_number(hr_items items) {
    u64 bits = hr_item_bits(items);
    if (items.kind == HR_HELD_FLOAT) return items.width == 4 ? (f64)hr_f32_of_bits((u32)bits) : hr_f64_of_bits(bits);
    return items.kind == HR_HELD_SIGNED ? (f64)(i64)hr_item_whole(items) : (f64)bits;
}

/* Negative, zero or positive, for items that are not null. */
HR_FN i32 hr_compare_items(hr_items a, hr_items b) {
    if (a.kind == HR_HELD_TEXT) return hr_str_compare(a.value, b.value);
    i128 left = a.kind == HR_HELD_FLOAT ? (i128)hr_rank_f64(hr_item_number(a)) : hr_item_whole(a);
    i128 right = a.kind == HR_HELD_FLOAT ? (i128)hr_rank_f64(hr_item_number(b)) : hr_item_whole(b);
    return (i32)(left > right) - (i32)(left < right);
}

HR_FN bool hr_same_item(hr_items a, hr_items b) {
    return a.valid == b.valid && (!a.valid || hr_compare_items(a, b) == 0);
}

HR_FN void hr_put_little_endian(hr_text_writer *out, u64 word, u32 size) {
    if (out->bytes)
        for (u32 at = 0; at < size; at++) out->bytes[out->size + at] = (u8)(word >> (8 * at));
    out->size += size;
}

HR_FN void hr_put_item(hr_text_writer *out, bool valid, u128 bits, u32 width) {
    hr_put_byte(out, valid);
    hr_put_little_endian(out, valid ? (u64)bits : 0, width < 8 ? width : 8);
    if (width > 8) hr_put_little_endian(out, valid ? (u64)(bits >> 64) : 0, 8);
}

/* Every NaN is packed alike, so that equal lists have equal bytes. */
HR_FN void hr_put_float_item(hr_text_writer *out, bool valid, f64 value, u32 width) {
    u64 bits = width == 4 ? hr_bits_of_f32((f32)value) : hr_bits_of_f64(value);
    if (value != value) bits = width == 4 ? 0x7FC00000ull : 0x7FF8000000000000ull;
    hr_put_item(out, valid, bits, width);
}

HR_FN void hr_put_text_item(hr_text_writer *out, bool valid, str text) {
    hr_put_little_endian(out, valid ? text.size + 1 : 0, 4);
    if (valid) hr_put_text(out, text);
}

HR_FN void hr_put_null_item(hr_text_writer *out, u32 width) {
    hr_put_item(out, false, 0, width ? width : 3);
}
