/* What literals and sequences share: streams of bits that are read backward, and tables of FSE states. */
#pragma once

#include "kernels/parquet/zstd/list.h"

/* Positions count bits from `words`. The bits from `start` up to `position` are still to be read. */
typedef struct {
    const u32 *words;
    i32 start, position;
} hr_zstd_bits;

/* False if the stream lacks the bit that marks its end. */
HR_FN bool hr_zstd_open_bits(hr_zstd_span stream, hr_zstd_bits *out) {
    u32 skew = (u32)((u64)stream.bytes & 3), last = stream.size ? stream.bytes[stream.size - 1] : 0;
    out->words = (const u32 *)(stream.bytes - skew);
    out->start = 8 * (i32)skew;
    out->position = out->start + 8 * (i32)stream.size + 23 - (i32)hr_leading_zeros_u32(last);
    return last != 0;
}

/* The warp copies the `count` words that end at the position, which must not be negative, to shared memory. That keeps
 * device memory's latency out of the serial loops. Gives the position of the window's first bit. */
HR_FN i32 hr_zstd_fill_window(u32 *window, i32 count, hr_zstd_bits bits) {
    i32 first = bits.position / 32 + 1 - count;
    HR_UNROLL
    for (i32 k = 0; k < count / HR_WARP; k++) {
        i32 i = k * HR_WARP + (i32)hr_lane();
        window[i] = first + i < 0 ? 0 : bits.words[first + i];
    }
    return 32 * first;
}

/* The 32 bits below a position in the window, which must be 32 at least. The next to be read is the highest. */
HR_FN u32 hr_zstd_peek(const u32 *window, u32 position) {
    return (u32)(((u64)window[position / 32] << 32 | window[position / 32 - 1]) >> position % 32);
}

/* Takes up to 31 bits of a peek. */
HR_FN u32 hr_zstd_shift_out(u32 *peeked, u32 count) {
    u64 shifted = (u64)*peeked << (count & 31);
    *peeked = (u32)shifted;
    return (u32)(shifted >> 32);
}

enum { HR_FSE_MAX_SYMBOLS = 56, HR_FSE_RARE = -1 };

/* How many of a table's 2^log states each symbol has. A rare symbol has one. */
typedef struct {
    i16 shares[HR_FSE_MAX_SYMBOLS];
    u16 symbol_count, log;
} hr_fse_shares;

/* Up to 16 bits from a forward stream, which goes on in zeros. */
HR_FN u32 hr_fse_read(hr_zstd_span input, u32 position, u32 count) {
    u32 at = position / 8, left = at < input.size ? input.size - at : 0;
    return left ? (u32)hr_load_bytes(input.bytes + at, hr_lesser_u32(left, 3)) >> position % 8 & ((1u << count) - 1)
                : 0;
}

HR_SLOW_FN bool hr_fse_take_shares(hr_zstd_span *input, u32 most_symbols, u32 greatest_log, hr_fse_shares *out) {
    u32 log = 5 + hr_fse_read(*input, 0, 4), position = 4, count = 0;
    if (log > greatest_log) return false;
    for (u32 left = 1u << log; left > 0;) {
        u32 width = 32 - hr_leading_zeros_u32(left + 1), spare = (1u << width) - 2 - left;
        u32 field = hr_fse_read(*input, position, width), low = field & ((1u << (width - 1)) - 1);
        u32 value = low < spare || low == field ? low : field - spare;
        position += width - (low < spare);
        if (count == most_symbols) return false;
        out->shares[count++] = (i16)((i32)value - 1);
        left -= value ? value - 1 : 1;
        for (u32 zeros = 3; value == 1 && zeros == 3; position += 2) {
            zeros = hr_fse_read(*input, position, 2);
            if (count + zeros > most_symbols) return false;
            for (u32 i = 0; i < zeros; i++) out->shares[count++] = 0;
        }
    }
    out->symbol_count = (u16)count;
    out->log = (u16)log;
    hr_zstd_span taken;
    return hr_zstd_take(input, (position + 7) / 8, &taken);
}

/* A state's fields, from its lowest bit: its symbol's extra bits, the bits that lead to the next state, its symbol, and
 * the next state's base. The first two can be summed over several states at once. */
enum { HR_FSE_STEP_SHIFT = 8, HR_FSE_SYMBOL_SHIFT = 16, HR_FSE_BASE_SHIFT = 23 };

HR_FN u32 hr_fse_step_bits(u32 state) {
    return state >> HR_FSE_STEP_SHIFT & 255;
}

HR_FN u32 hr_fse_symbol(u32 state) {
    return state >> HR_FSE_SYMBOL_SHIFT & 127;
}

HR_FN u32 hr_fse_next(const u32 *table, u32 state, u32 *peeked) {
    return table[(state >> HR_FSE_BASE_SHIFT) + hr_zstd_shift_out(peeked, state >> HR_FSE_STEP_SHIFT)];
}

/* Uses up the shares. `extra_bits` is by symbol. */
HR_SLOW_FN void hr_fse_build(u32 *table, hr_fse_shares *from, const u8 *extra_bits) {
    u32 log = from->log, size = 1u << log, common_end = size, at = 0;
    for (u32 symbol = 0; symbol < from->symbol_count; symbol++)
        if (from->shares[symbol] == HR_FSE_RARE) table[--common_end] = symbol | (u32)extra_bits[symbol] << 8;
    for (u32 symbol = 0; symbol < from->symbol_count; symbol++) {
        i32 share = from->shares[symbol];
        u32 entry = symbol | (u32)extra_bits[symbol] << 8;
        for (i32 i = 0; i < share; i++) {
            table[at] = entry;
            do at = (at + size / 2 + size / 8 + 3) & (size - 1);
            while (at >= common_end);
        }
        if (share == HR_FSE_RARE) from->shares[symbol] = 1;
    }
    for (u32 i = 0; i < size; i++) {
        u32 symbol = table[i] & 255, turn = (u32)from->shares[symbol]++, step = log + hr_leading_zeros_u32(turn) - 31;
        table[i] = table[i] >> 8 | step << HR_FSE_STEP_SHIFT | symbol << HR_FSE_SYMBOL_SHIFT |
                   ((turn << step) - size) << HR_FSE_BASE_SHIFT;
    }
}
