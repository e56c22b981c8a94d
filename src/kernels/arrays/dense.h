#pragma once

#include "kernels/arrays/dense_abi.h"

HR_FN u64 hr_dense_load(const void *cells, i64 index, u32 width) {
    if (width == 8) return ((const u64 *)cells)[index];
    if (width == 4) return ((const u32 *)cells)[index];
    return width == 2 ? ((const u16 *)cells)[index] : ((const u8 *)cells)[index];
}

HR_FN void hr_dense_store(void *cells, i64 index, u32 width, u64 word) {
    if (width == 8)
        ((u64 *)cells)[index] = word;
    else if (width == 4)
        ((u32 *)cells)[index] = (u32)word;
    else if (width == 2)
        ((u16 *)cells)[index] = (u16)word;
    else
        ((u8 *)cells)[index] = (u8)word;
}

/* For an integer, or a float of the other width. Each is converted straight to `width`, so that it is rounded once. */
HR_FN u64 hr_dense_float(u64 word, u32 family, u32 from_width, u32 width) {
    if (family == HR_HELD_FLOAT)
        return width == 8 ? hr_bits_of_f64((f64)hr_f32_of_bits((u32)word)) : hr_bits_of_f32((f32)hr_f64_of_bits(word));
    if (family == HR_HELD_UNSIGNED) return width == 8 ? hr_bits_of_f64((f64)word) : hr_bits_of_f32((f32)word);
    u32 spare = 64 - 8 * from_width;
    i64 whole = (i64)(word << spare) >> spare;
    return width == 8 ? hr_bits_of_f64((f64)whole) : hr_bits_of_f32((f32)whole);
}

/* Rows past `last` repeat it. */
HR_FN void hr_dense_load_some(const void *cells, i64 row, u32 step, i64 last, u32 width, u64 *words) {
    HR_UNROLL
    for (u32 i = 0; i < HR_DENSE_AT_ONCE; i++, row += step)
        words[i] = hr_dense_load(cells, row < last ? row : last, width);
}

/* Converts rows that lie `step` apart. Their loads come first, since one at a time would leave the memory idle. */
HR_FN void hr_dense_fill(const hr_dense_write_args *args, u32 column, i64 row, u32 step, u64 *tile) {
    hr_dense_source source = args->sources[column];
    u64 words[HR_DENSE_AT_ONCE], valid[HR_DENSE_AT_ONCE];
    i64 last = args->rows - 1;
    if (source.width == 8)
        hr_dense_load_some(source.values, row, step, last, 8, words);
    else if (source.width == 4)
        hr_dense_load_some(source.values, row, step, last, 4, words);
    else
        hr_dense_load_some(source.values, row, step, last, source.width, words);
    if (source.valid) hr_dense_load_some(source.valid, row, step, last, 1, valid);
    if (args->makes_floats && (source.family != HR_HELD_FLOAT || source.width != args->width)) {
        HR_UNROLL
        for (u32 i = 0; i < HR_DENSE_AT_ONCE; i++)
            words[i] = hr_dense_float(words[i], source.family, source.width, args->width);
    }
    HR_UNROLL
    for (u32 i = 0; i < HR_DENSE_AT_ONCE; i++) {
        if (source.valid && !valid[i]) {
            u32 *has_null = args->has_null ? args->has_null + column : 0;
            if (has_null && !hr_load_relaxed_u32(has_null)) hr_atomic_or_u32(has_null, 1);
            words[i] = args->width == 8 ? 0x7FF8000000000000ull : 0x7FC00000u;
        }
        tile[i * step] = words[i];
    }
}

/* A tile is read down its columns and written along its rows, so that both are coalesced. */
HR_KERNEL(hr_dense_write, hr_dense_write_args) {
    HR_SHARED u64 tile[HR_DENSE_TILE_CELLS + HR_DENSE_COLUMNS];
    u32 count = args->count, shift = args->tile_shift, height = 1u << shift, step = height / HR_DENSE_AT_ONCE;
    u32 across = count < HR_BLOCK ? count : HR_BLOCK, down = HR_BLOCK / across; /* the threads that write */
    for (i64 first = (i64)hr_block() << shift; first < args->rows; first += (i64)hr_blocks() << shift) {
        u32 rows = args->rows - first < height ? (u32)(args->rows - first) : height;
        for (u32 i = hr_thread(); i < count * step; i += HR_BLOCK) {
            u32 column = i >> (shift - HR_DENSE_AT_ONCE_SHIFT), row = i & (step - 1);
            if (row < rows) hr_dense_fill(args, column, first + row, step, tile + column * (height + 1) + row);
        }
        hr_barrier();
        u8 *cells = args->cells + first * args->row_cells * args->width;
        for (u32 column = hr_thread() % across; hr_thread() < across * down && column < count; column += across)
            for (u32 row = hr_thread() / across; row < rows; row += down)
                hr_dense_store(cells, row * args->row_cells + column, args->width, tile[column * (height + 1) + row]);
        hr_barrier();
    }
}

HR_KERNEL(hr_dense_read, hr_dense_read_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        hr_dense_store(args->values, row, args->width, hr_dense_load(args->cells, row * args->stride, args->width));
}
