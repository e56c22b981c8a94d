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

/* Each is converted straight to the width that is wanted, so that it is rounded once. */
HR_FN u64 hr_dense_float(u64 word, u32 family, u32 from_width, u32 width) {
    if (family == HR_HELD_FLOAT) {
        if (from_width == width) return word;
        return width == 8 ? hr_bits_of_f64((f64)hr_f32_of_bits((u32)word)) : hr_bits_of_f32((f32)hr_f64_of_bits(word));
    }
    if (family == HR_HELD_UNSIGNED) return width == 8 ? hr_bits_of_f64((f64)word) : hr_bits_of_f32((f32)word);
    u32 spare = 64 - 8 * from_width;
    i64 whole = (i64)(word << spare) >> spare;
    return width == 8 ? hr_bits_of_f64((f64)whole) : hr_bits_of_f32((f32)whole);
}

HR_FN u64 hr_dense_cell(const hr_dense_write_args *args, u32 column, i64 row) {
    const hr_dense_source *source = &args->sources[column];
    u64 word = hr_dense_load(source->values, row, source->width);
    if (!source->valid || source->valid[row])
        return args->makes_floats ? hr_dense_float(word, source->family, source->width, args->width) : word;
    if (args->has_null && !hr_load_relaxed_u32(args->has_null + column)) hr_atomic_or_u32(args->has_null + column, 1);
    return args->width == 8 ? 0x7FF8000000000000ull : 0x7FC00000u;
}

/* A tile is read down its columns and written along its rows, so that both are coalesced. */
HR_KERNEL(hr_dense_write, hr_dense_write_args) {
    HR_SHARED u64 tile[HR_DENSE_TILE_CELLS + HR_DENSE_COLUMNS];
    u32 count = args->count, shift = args->tile_shift, height = 1u << shift;
    u32 rows_in_step = HR_BLOCK / count, columns_in_step = HR_BLOCK % count;
    for (i64 first = (i64)hr_block() << shift; first < args->rows; first += (i64)hr_blocks() << shift) {
        u32 rows = args->rows - first < height ? (u32)(args->rows - first) : height;
        for (u32 i = hr_thread(); i < count << shift; i += HR_BLOCK) {
            u32 column = i >> shift, row = i & (height - 1);
            if (row < rows) tile[i + column] = hr_dense_cell(args, column, first + row);
        }
        hr_barrier();
        for (u32 row = hr_thread() / count, column = hr_thread() % count; row < rows;) {
            hr_dense_store(args->cells, (first + row) * args->row_cells + column, args->width,
                           tile[column * (height + 1) + row]);
            column += columns_in_step;
            row += rows_in_step + (column >= count);
            if (column >= count) column -= count;
        }
        hr_barrier();
    }
}

HR_KERNEL(hr_dense_read, hr_dense_read_args) {
    for (i64 row = hr_grid_thread(); row < args->rows; row += hr_grid_size())
        hr_dense_store(args->values, row, args->width, hr_dense_load(args->cells, row * args->stride, args->width));
}
