/* Values in the plain encoding. */
#pragma once

#include "kernels/parquet/bytes.h"
#include "kernels/parquet/encode/encode_abi.h"

HR_FN u32 hr_row_of_value(const hr_leaf_values *values, u32 index) {
    return values->rows ? values->rows[index] : index;
}

/* As the column holds them. */
HR_FN str hr_bytes_of_value(const hr_leaf_values *values, u32 index) {
    const u8 *cell = values->cells + (u64)hr_row_of_value(values, index) * values->width;
    return values->stored_as == HR_AS_TEXT ? hr_view_text((const hr_view *)cell, values->heap)
                                           : hr_str(cell, values->width);
}

/* A float gives its bits. */
HR_FN i128 hr_number_of_value(const hr_leaf_values *values, u32 index) {
    str held = hr_bytes_of_value(values, index);
    if (held.size == sizeof(i128)) return *(const i128 *)held.bytes;
    u32 unused = 64 - 8 * held.size;
    u64 word = hr_load_bytes(held.bytes, held.size);
    bool is_signed = values->stored_as == HR_AS_SIGNED || values->stored_as == HR_AS_BIG_ENDIAN;
    return is_signed ? (i128)((i64)(word << unused) >> unused) : (i128)word;
}

HR_FN void hr_store_number(u8 *to, const hr_leaf_values *values, i128 number) {
    u32 size = values->stored_width;
    for (u32 i = 0; i < size; i++) to[values->stored_as == HR_AS_BIG_ENDIAN ? size - 1 - i : i] = (u8)(number >> 8 * i);
}

HR_FN void hr_store_text(u8 *to, str text) {
    u32 at = 0;
    for (; at < text.size && (u64)(to + at) % 4; at++) to[at] = text.bytes[at];
    for (; at + 4 <= text.size; at += 4) *(u32 *)(to + at) = (u32)hr_load_bytes(text.bytes + at, 4);
    for (; at < text.size; at++) to[at] = text.bytes[at];
}

/* The calling thread's first item in the stretch that its block shares, and its step to the next. */
HR_FN u32 hr_first_in_stretch(u32 block) {
    return block % HR_BLOCKS_PER_STRETCH * HR_BLOCK + hr_thread();
}

#define HR_STRETCH_STEP (HR_BLOCKS_PER_STRETCH * HR_BLOCK)

HR_KERNEL(hr_measure_plain_text, hr_plain_args) {
    for (i64 i = hr_grid_thread(); i < args->values.count; i += hr_grid_size())
        args->sizes[i] = (u32)sizeof(u32) + hr_bytes_of_value(&args->values, (u32)i).size;
}

/* The stretch's output is aligned to 8. */
HR_FN void hr_write_plain_value(const hr_plain_args *args, hr_plain_stretch stretch, u32 place) {
    const hr_leaf_values *values = &args->values;
    u32 index = stretch.first + place;
    if (values->stored_as == HR_AS_TEXT) {
        str text = hr_bytes_of_value(values, index);
        u8 *to = stretch.output + (args->sums[index] - args->sums[stretch.first]);
        for (u32 i = 0; i < sizeof(u32); i++) to[i] = (u8)(text.size >> 8 * i);
        hr_store_text(to + sizeof(u32), text);
    } else if (values->stored_as == HR_AS_BITS) {
        u32 bits = 0;
        for (u32 i = 0; place % 8 == 0 && i < 8 && place + i < stretch.count; i++)
            bits |= (u32)(hr_number_of_value(values, index + i) != 0) << i;
        if (place % 8 == 0) stretch.output[place / 8] = (u8)bits;
    } else if (values->stored_as == HR_AS_BIG_ENDIAN) {
        hr_store_number(stretch.output + (u64)place * values->stored_width, values, hr_number_of_value(values, index));
    } else if (values->stored_width == sizeof(u64)) {
        ((u64 *)stretch.output)[place] = (u64)hr_number_of_value(values, index);
    } else {
        ((u32 *)stretch.output)[place] = (u32)hr_number_of_value(values, index);
    }
}

HR_KERNEL(hr_write_plain, hr_plain_args) {
    for (u32 block = hr_block(); block < args->stretch_count * HR_BLOCKS_PER_STRETCH; block += hr_blocks()) {
        hr_plain_stretch stretch = args->stretches[block / HR_BLOCKS_PER_STRETCH];
        for (u32 place = hr_first_in_stretch(block); place < stretch.count; place += HR_STRETCH_STEP)
            hr_write_plain_value(args, stretch, place);
    }
}
