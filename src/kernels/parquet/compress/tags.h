/* A piece as Snappy's tags. */
#pragma once

#include "kernels/parquet/compress/matches.h"

/* These give the size of the tags, and write them unless `to` is NULL. */
HR_FN u32 hr_put_tag(u8 *to, u32 tag, u32 size) {
    for (u32 i = 0; to && i < size; i++) to[i] = (u8)(tag >> 8 * i);
    return size;
}

HR_FN u32 hr_put_literal_tag(u8 *to, u32 count) {
    if (count <= 60) return hr_put_tag(to, (count - 1) << 2, count != 0);
    u32 bytes = hr_top_bit(count - 1) / 8 + 1;
    return hr_put_tag(to, (59 + bytes) << 2 | (count - 1) << 8, 1 + bytes);
}

HR_FN u32 hr_put_copy_tags(u8 *to, u32 length, u32 offset) {
    u32 size = 0;
    for (u32 part; length; length -= part) {
        part = hr_lesser_u32(length, 64);
        bool is_short = part >= 4 && part < 12 && offset < 2048;
        u32 tag = is_short ? 1 | (part - 4) << 2 | offset >> 8 << 5 | offset << 8 : 2 | (part - 1) << 2 | offset << 8;
        size += hr_put_tag(to ? to + size : to, tag, 3 - is_short);
    }
    return size;
}

/* The whole block calls, and gets the size. */
HR_FN u32 hr_write_tags(const hr_sequences *all, u8 *to, u32 *places) {
    hr_share share = hr_share_of(all->count + 1);
    u32 size = 0, total;
    for (u32 i = share.first; i < share.end; i++) {
        hr_sequence own = hr_sequence_at(all, i);
        size += hr_put_literal_tag(0, own.literals) + own.literals + hr_put_copy_tags(0, own.length, own.offset);
    }
    u32 at = hr_block_scan_u32(size, &total);
    if (total >= all->size) {
        u32 tag_size = hr_put_literal_tag(hr_thread() ? 0 : to, all->size);
        hr_block_copy_bytes(to + tag_size, all->input, all->size);
        return tag_size + all->size;
    }
    for (u32 i = share.first; i < share.end; i++) {
        hr_sequence own = hr_sequence_at(all, i);
        places[i] = at += hr_put_literal_tag(to + at, own.literals);
        at += own.literals;
        at += hr_put_copy_tags(to + at, own.length, own.offset);
    }
    hr_barrier();
    hr_copy_literals(all, to, places);
    return total;
}

HR_KERNEL(hr_compress_snappy, hr_compress_args) {
    HR_SHARED hr_matcher matcher;
    hr_match_costs costs = {8 * HR_EIGHTHS, 20 * HR_EIGHTHS, HR_EIGHTHS / 4, 0, HR_LEAST_MATCH};
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_piece piece = args->pieces[i];
        hr_sequences found = hr_find_matches(&matcher, args, &piece, costs);
        u32 size = hr_write_tags(&found, piece.output, (u32 *)hr_spare_work(args));
        if (hr_thread() == 0) args->sizes[i] = size;
        hr_barrier();
    }
}
