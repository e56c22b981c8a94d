/* Moving rows from plain columns to others: gathers, concatenation and export. */
#pragma once

#include "kernels/column.h"
#include "kernels/tables/collective.h"
#include "kernels/tables/move_abi.h"

/* One block's share of a move. */
typedef struct {
    const hr_move *move;
    const u32 *rows;
    u32 first, end;
} hr_move_tile;

HR_FN u32 hr_move_source_row(hr_move_tile tile, u32 at) {
    return tile.rows ? tile.rows[at] : at;
}

HR_FN bool hr_move_has_value(const hr_move *move, u32 row) {
    return row != HR_NO_ROW && hr_is_valid(move->valid, row);
}

/* Any row that is safe to read. */
HR_FN u32 hr_readable_row(u32 row) {
    return row == HR_NO_ROW ? 0 : row;
}

HR_FN u128 hr_move_load(const void *values, u32 width, u32 row) {
    if (width == 16) return ((const u128 *)values)[row];
    return width == 8 ? (u128)(i128)((const i64 *)values)[row] : (u128)hr_load_narrow(values, width, row);
}

HR_FN void hr_move_store(void *values, u32 width, u32 row, u128 value) {
    if (width == 1) ((u8 *)values)[row] = (u8)value;
    if (width == 2) ((u16 *)values)[row] = (u16)value;
    if (width == 4) ((u32 *)values)[row] = (u32)value;
    if (width == 8) ((u64 *)values)[row] = (u64)value;
    if (width == 16) ((u128 *)values)[row] = value;
}

enum { HR_MOVES_IN_FLIGHT = 4 };

/* The widths are constants where this is inlined. Loads come before stores, and without branches, so they overlap. */
HR_FN void hr_move_values(hr_move_tile tile, u32 width, u32 to_width) {
    const hr_move *move = tile.move;
    for (u32 first = tile.first + hr_thread(); first < tile.end; first += HR_MOVES_IN_FLIGHT * HR_BLOCK) {
        u32 rows[HR_MOVES_IN_FLIGHT];
        u128 values[HR_MOVES_IN_FLIGHT];
        bool valid[HR_MOVES_IN_FLIGHT];
        HR_UNROLL
        for (u32 i = 0; i < HR_MOVES_IN_FLIGHT; i++)
            rows[i] = hr_move_source_row(tile, first + i * HR_BLOCK < tile.end ? first + i * HR_BLOCK : first);
        HR_UNROLL
        for (u32 i = 0; i < HR_MOVES_IN_FLIGHT; i++) {
            values[i] = hr_move_load(move->values, width, hr_readable_row(rows[i]));
            valid[i] = hr_is_valid(move->valid, hr_readable_row(rows[i])) & (rows[i] != HR_NO_ROW);
        }
        HR_UNROLL
        for (u32 i = 0; i < HR_MOVES_IN_FLIGHT; i++) {
            u32 at = first + i * HR_BLOCK;
            if (at < tile.end) hr_move_store(move->to_values, to_width, move->to_row + at, valid[i] ? values[i] : 0);
        }
    }
}

/* Sets the bits of the rows that are valid and, if there are `values`, true. Gives how many of the calling thread's
 * rows stay clear. A move may start at any bit, so warps share words. */
HR_FN u32 hr_move_bits(hr_move_tile tile, const u8 *values, u32 *bitmap) {
    u32 clear = 0;
    for (u32 first = tile.first + hr_warp() * HR_WARP; first < tile.end; first += HR_BLOCK) {
        bool set = false;
        if (first + hr_lane() < tile.end) {
            u32 row = hr_move_source_row(tile, first + hr_lane());
            set = hr_move_has_value(tile.move, row) && (!values || values[row]);
            clear += !set;
        }
        u32 to = tile.move->to_row + first;
        u64 bits = (u64)hr_ballot(set) << to % 32;
        if (hr_lane() == 0 && (u32)bits) hr_atomic_or_u32(bitmap + to / 32, (u32)bits);
        if (hr_lane() == 0 && bits >> 32) hr_atomic_or_u32(bitmap + to / 32 + 1, (u32)(bits >> 32));
    }
    return clear;
}

HR_FN void hr_move_add_to_tally(u64 *tally, u64 thread_sum) {
    u64 sum = hr_block_sum_u64(thread_sum);
    if (hr_thread() == 0 && sum) hr_atomic_add_u64(tally, sum);
}

HR_FN void hr_move_validity(hr_move_tile tile) {
    const hr_move *move = tile.move;
    if (move->valid_as_bits) {
        hr_move_add_to_tally(&move->tally->nulls, hr_move_bits(tile, (const u8 *)0, (u32 *)move->to_valid));
        return;
    }
    for (u32 at = tile.first + hr_thread(); at < tile.end; at += HR_BLOCK)
        ((u8 *)move->to_valid)[move->to_row + at] = hr_move_has_value(move, hr_move_source_row(tile, at));
}

/* Empty for a null, and past the tile's end. */
HR_FN hr_view hr_move_view(hr_move_tile tile, u32 at) {
    hr_view empty = {0, 0, 0, 0};
    if (at >= tile.end) return empty;
    u32 row = hr_move_source_row(tile, at);
    hr_view view = ((const hr_view *)tile.move->values)[hr_readable_row(row)];
    return hr_move_has_value(tile.move, row) ? view : empty;
}

HR_FN u32 hr_long_size(hr_view view) {
    return view.size > HR_INLINE_BYTES ? view.size : 0;
}

HR_FN u32 hr_move_range_length(hr_move_tile tile, u32 at) {
    u32 row = hr_move_source_row(tile, at);
    return hr_move_has_value(tile.move, row) ? hr_range_length(((const hr_range *)tile.move->values)[row]) : 0;
}

HR_FN void hr_move_measure(hr_move_tile tile) {
    u64 bytes = 0;
    for (u32 at = tile.first + hr_thread(); at < tile.end; at += HR_BLOCK)
        bytes += tile.move->width == 8 ? hr_move_range_length(tile, at) : hr_long_size(hr_move_view(tile, at));
    hr_move_add_to_tally(&tile.move->tally->long_bytes, bytes);
}

/* The texts of a block's threads, laid end to end. */
typedef struct {
    u64 starts[HR_BLOCK + 1];
    const u8 *texts[HR_BLOCK];
    u64 heap_offset;
} hr_text_run;

/* Up to eight bytes of the run. */
HR_FN u64 hr_text_run_bytes(const hr_text_run *run, u64 at, u32 size) {
    u64 bytes = 0;
    for (u32 got = 0; got < size;) {
        u32 text = 0;
        HR_UNROLL
        for (u32 step = HR_BLOCK / 2; step > 0; step /= 2)
            if (run->starts[text + step] <= at + got) text += step;
        u64 left = run->starts[text + 1] - (at + got);
        u32 taken = left < size - got ? (u32)left : size - got;
        bytes |= hr_load_bytes(run->texts[text] + (at + got - run->starts[text]), taken) << 8 * got;
        got += taken;
    }
    return bytes;
}

/* A thread writes a word, not a text, so stores coalesce and one long text is shared by the whole block. */
HR_FN void hr_text_run_write(const hr_text_run *run, u8 *to) {
    i64 size = (i64)run->starts[HR_BLOCK];
    for (i64 word = 8 * (i64)hr_thread() - (i64)((u64)to & 7); word < size; word += 8 * HR_BLOCK) {
        i64 first = word < 0 ? 0 : word, end = word + 8 < size ? word + 8 : size;
        u64 bytes = hr_text_run_bytes(run, (u64)first, (u32)(end - first));
        if (end - first == 8)
            *(u64 *)(to + first) = bytes;
        else
            for (; first < end; first++, bytes >>= 8) to[first] = (u8)bytes;
    }
}

HR_FN const u8 *hr_move_long_text(const hr_move *move, hr_view view) {
    if (move->kind == HR_MOVE_LOOSE_TEXT) return (const u8 *)((u64)view.offset << 32 | view.segment);
    return move->heap + ((u64)view.segment << HR_SEGMENT_BITS) + view.offset;
}

HR_FN void hr_move_text(hr_move_tile tile) {
    HR_SHARED hr_text_run run;
    const hr_move *move = tile.move;
    for (u32 first = tile.first; first < tile.end; first += HR_BLOCK) {
        u32 at = first + hr_thread();
        hr_view view = hr_move_view(tile, at);
        u64 total, start = hr_block_scan_u64(hr_long_size(view), &total);
        if (total) {
            run.starts[hr_thread()] = start;
            if (hr_long_size(view)) run.texts[hr_thread()] = hr_move_long_text(move, view);
            if (hr_thread() == 0) {
                run.starts[HR_BLOCK] = total;
                run.heap_offset = hr_atomic_add_u64(&move->tally->long_bytes, total);
            }
            hr_barrier();
            hr_text_run_write(&run, move->to_heap + run.heap_offset);
        }
        if (hr_long_size(view)) {
            view.segment = (u32)((run.heap_offset + start) >> HR_SEGMENT_BITS);
            view.offset = (u32)(run.heap_offset + start) & ((1u << HR_SEGMENT_BITS) - 1);
        }
        if (at < tile.end) ((hr_view *)move->to_values)[move->to_row + at] = view;
    }
}

HR_FN void hr_move_same_width(hr_move_tile tile) {
    switch (tile.move->width) {
    case 1: hr_move_values(tile, 1, 1); break;
    case 2: hr_move_values(tile, 2, 2); break;
    case 4: hr_move_values(tile, 4, 4); break;
    case 8: hr_move_values(tile, 8, 8); break;
    default: hr_move_values(tile, 16, 16); break;
    }
}

HR_KERNEL(hr_move_rows, hr_move_args) {
    u32 which = 0;
    for (u32 index = hr_block(); index < args->moves[args->count - 1].tile_end; index += hr_blocks()) {
        while (args->moves[which].tile_end <= index) which++;
        const hr_move *move = &args->moves[which];
        hr_move_tile tile;
        tile.move = move;
        tile.rows = args->rows;
        tile.first = (index - (which ? args->moves[which - 1].tile_end : 0)) * HR_MOVE_TILE;
        tile.end = move->count - tile.first < HR_MOVE_TILE ? move->count : tile.first + HR_MOVE_TILE;
        switch (move->kind) {
        case HR_MOVE_VALUES: hr_move_same_width(tile); break;
        case HR_MOVE_WIDENED: hr_move_values(tile, 8, 16); break;
        case HR_MOVE_BITS: hr_move_bits(tile, (const u8 *)move->values, (u32 *)move->to_values); break;
        case HR_MOVE_MEASURE: hr_move_measure(tile); break;
        default: hr_move_text(tile); break;
        }
        if (move->to_valid) hr_move_validity(tile);
    }
}
