/* A record ends at a line end that follows an even number of quotes. */
#pragma once

#include "kernels/functions/utf8.h"
#include "kernels/text/records_abi.h"

/* A bit for each of the tile's bytes that is `byte`. */
HR_FN u64 hr_tile_bits(const hr_records_args *args, i64 tile, u32 byte) {
    const u64 *words = (const u64 *)(args->bytes + tile * HR_TEXT_TILE);
    u64 bits = 0;
    HR_UNROLL
    for (u32 i = 0; i < HR_TEXT_TILE / 8; i++)
        bits |= (hr_bytes_equal_to(words[i], byte) >> 7) * 0x0102040810204080ull >> 56 << 8 * i;
    return bits;
}

HR_FN u64 hr_tile_record_ends(const hr_records_args *args, i64 tile) {
    u64 quoted = args->quotes_before ? hr_tile_bits(args, tile, args->quote) ^ (args->quotes_before[tile] & 1) : 0;
    HR_UNROLL
    for (u32 shift = 1; shift < HR_TEXT_TILE; shift *= 2) quoted ^= quoted << shift;
    return hr_tile_bits(args, tile, args->line_end) & ~quoted;
}

HR_KERNEL(hr_count_quotes, hr_records_args) {
    for (i64 tile = hr_grid_thread(); tile < args->tiles; tile += hr_grid_size())
        args->counts[tile] = hr_popcount_u64(hr_tile_bits(args, tile, args->quote));
}

/* Past the rest of a character that began in the tile before. */
HR_FN u32 hr_first_char_of_tile(const hr_records_args *args, i64 tile) {
    u32 start = (u32)tile * HR_TEXT_TILE, at = start;
    while (tile > 0 && tile < args->tiles && at < start + 3 && (args->bytes[at] & 0xC0) == 0x80) at++;
    return at;
}

HR_FN bool hr_tile_is_utf8(const hr_records_args *args, i64 tile) {
    u32 start = hr_first_char_of_tile(args, tile);
    str text = hr_str(args->bytes + start, hr_first_char_of_tile(args, tile + 1) - start);
    return hr_is_ascii(text) || hr_is_utf8(text);
}

HR_KERNEL(hr_count_records, hr_records_args) {
    for (i64 tile = hr_grid_thread(); tile < args->tiles; tile += hr_grid_size()) {
        args->counts[tile] = hr_popcount_u64(hr_tile_record_ends(args, tile));
        if (!hr_tile_is_utf8(args, tile)) hr_atomic_or_u32(args->faults, HR_TEXT_IS_NOT_UTF8);
    }
    for (i64 part = hr_grid_thread(); part < args->part_count; part += hr_grid_size()) {
        u32 last = args->part_ends[part] - 1;
        if (!(hr_tile_record_ends(args, last / HR_TEXT_TILE) >> last % HR_TEXT_TILE & 1))
            hr_atomic_or_u32(args->faults, HR_TEXT_HAS_OPEN_QUOTE);
    }
}

HR_KERNEL(hr_list_record_ends, hr_records_args) {
    for (i64 tile = hr_grid_thread(); tile < args->tiles; tile += hr_grid_size()) {
        u32 *next = args->ends + args->records_before[tile];
        for (u64 ends = hr_tile_record_ends(args, tile); ends; ends &= ends - 1)
            *next++ = (u32)tile * HR_TEXT_TILE + hr_trailing_zeros_u64(ends);
    }
}

HR_KERNEL(hr_view_records, hr_records_args) {
    for (i64 record = hr_grid_thread(); record < args->records; record += hr_grid_size()) {
        u32 start = record ? args->ends[record - 1] + 1 : 0;
        args->views[record] = hr_view_of(hr_str(args->bytes + start, args->ends[record] - start), start);
    }
}
