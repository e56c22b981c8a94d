/* Writing out a list of tags, each a run of literals or a copy of earlier output, with a whole block.
 *
 * A copy often reads what the one before it wrote, so the usual way is serial. Here the output is written a tile at a
 * time. Every byte either has its value at once, from a literal or from an earlier tile, or links to an earlier byte of
 * this tile. Pointer jumping takes each link to the end of its chain in a logarithmic number of rounds. */
#pragma once

#include "kernels/parquet/bytes.h"

enum { HR_COPY_TAGS = 2048, HR_COPY_TILE = 4096, HR_COPY_ROWS = HR_COPY_TILE / 32 };

/* Marks a tag's source as the distance from its output to its literals, modulo 2^31. A copy's source is its offset. */
#define HR_COPY_LITERAL 0x80000000u

typedef struct {
    u32 tag_starts[HR_COPY_TAGS + 1], tag_sources[HR_COPY_TAGS]; /* no tag is empty */
    u32 row_marks[HR_COPY_ROWS]; /* a bit for each tag that starts in these 32 output bytes, after the first byte */
    u32 unsettled_round;         /* the latest round of pointer jumping that left a chain unfinished */
    u16 links[HR_COPY_TILE + HR_COPY_TILE / 8]; /* with room to spare for Snappy, which borrows them between lists */
    u16 row_tags[HR_COPY_ROWS];                 /* the tag that writes a row's first byte */
    u8 bytes[HR_COPY_TILE];
} hr_copy_state;

typedef struct {
    const u8 *literals;
    u8 *output;
} hr_copy_ends;

/* Before each page, whose round number starts at zero. A barrier must follow. */
HR_FN void hr_copy_begin(hr_copy_state *state) {
    for (u32 row = hr_thread(); row < HR_COPY_ROWS; row += HR_BLOCK) state->row_marks[row] = 0;
    if (hr_thread() == 0) state->unsettled_round = 0;
}

/* Records which tag writes each of the `size` output bytes from `tile`. */
HR_FN void hr_copy_mark_tags(hr_copy_state *state, u32 tags, u32 tile, u32 size) {
    for (u32 tag = hr_thread(); tag < tags; tag += HR_BLOCK) {
        u32 start = state->tag_starts[tag], end = state->tag_starts[tag + 1];
        if (end <= tile || start >= tile + size) continue;
        u32 from = start > tile ? start - tile : 0, to = hr_lesser_u32(end - tile, size);
        if (from % 32) hr_atomic_or_u32(&state->row_marks[from / 32], 1u << from % 32);
        for (u32 row = (from + 31) / 32; row * 32 < to; row++) state->row_tags[row] = (u16)tag;
    }
    hr_barrier();
}

/* Fetches the bytes that come from outside the tile, which link to themselves, and links the others. */
HR_FN void hr_copy_link_bytes(hr_copy_state *state, hr_copy_ends ends, u32 tile, u32 size, u32 *links) {
    u32 fetched[HR_COPY_TILE / HR_BLOCK];
    HR_UNROLL
    for (u32 k = 0; k < HR_COPY_TILE / HR_BLOCK; k++) {
        u32 i = k * HR_BLOCK + hr_thread(), inside = hr_lesser_u32(i, size - 1), row = inside / 32;
        u32 tag = state->row_tags[row] + hr_popcount_u32(state->row_marks[row] << (31 - inside % 32));
        u32 source = state->tag_sources[tag];
        const u8 *from = source & HR_COPY_LITERAL ? ends.literals + ((tile + inside + source) & ~HR_COPY_LITERAL)
                                                  : ends.output + (tile + inside - source);
        links[k] = source <= inside ? inside - source : inside;
        fetched[k] = source <= inside ? 0 : *from;
    }
    HR_UNROLL
    for (u32 k = 0; k < HR_COPY_TILE / HR_BLOCK; k++) {
        state->links[k * HR_BLOCK + hr_thread()] = (u16)links[k];
        state->bytes[k * HR_BLOCK + hr_thread()] = (u8)fetched[k];
    }
    hr_barrier();
}

/* Each round makes every link four times as long. */
HR_FN void hr_copy_settle_links(hr_copy_state *state, u32 *links, u32 *round_number) {
    do {
        u32 moved = 0;
        HR_UNROLL
        for (u32 k = 0; k < HR_COPY_TILE / HR_BLOCK; k++) {
            u32 nearer = state->links[state->links[links[k]]];
            links[k] = state->links[nearer];
            moved |= nearer ^ links[k];
        }
        ++*round_number;
        hr_barrier();
        HR_UNROLL
        for (u32 k = 0; k < HR_COPY_TILE / HR_BLOCK; k++) state->links[k * HR_BLOCK + hr_thread()] = (u16)links[k];
        if (hr_ballot(moved != 0) && hr_lane() == 0) hr_atomic_max_u32(&state->unsettled_round, *round_number);
        hr_barrier();
    } while (state->unsettled_round == *round_number);
}

HR_FN void hr_copy_write_tile(hr_copy_state *state, hr_copy_ends ends, u32 tags, u32 tile, u32 size,
                              u32 *round_number) {
    u32 links[HR_COPY_TILE / HR_BLOCK];
    hr_copy_mark_tags(state, tags, tile, size);
    hr_copy_link_bytes(state, ends, tile, size, links);
    for (u32 row = hr_thread(); row < HR_COPY_ROWS; row += HR_BLOCK) state->row_marks[row] = 0;
    hr_copy_settle_links(state, links, round_number);
    HR_UNROLL
    for (u32 k = 0; k < HR_COPY_TILE / HR_BLOCK; k++) links[k] = state->bytes[links[k]];
    HR_UNROLL
    for (u32 k = 0; k < HR_COPY_TILE / HR_BLOCK; k++) {
        u32 i = k * HR_BLOCK + hr_thread();
        if (i < size) ends.output[tile + i] = (u8)links[k];
    }
}

HR_FN void hr_copy_write_tags(hr_copy_state *state, hr_copy_ends ends, u32 tags, u32 start, u32 end,
                              u32 *round_number) {
    for (u32 tile = start; tile < end; tile += HR_COPY_TILE)
        hr_copy_write_tile(state, ends, tags, tile, hr_lesser_u32(end - tile, HR_COPY_TILE), round_number);
}
