/* Snappy decompression, a block to a page, safe on any input.
 *
 * A page of numbers has a tag for every few bytes, and a copy often reads what the one before it wrote, so both halves
 * of the usual decoder are serial. Here neither is:
 *
 * 1. The input is taken a window at a time. Every byte is read as if a tag began there, which gives a link to the next
 *    tag. Links are shortened to jumps over a segment, and those to jumps over a group of segments, so that finding the
 *    real tags takes a few dozen dependent steps instead of thousands.
 * 2. The window's output is written a tile at a time. Every byte either has its value at once, from a literal or from
 *    an earlier tile, or links to an earlier byte of this tile. Pointer jumping takes each link to the end of its chain
 *    in a logarithmic number of rounds. */
#pragma once

#include "kernels/parquet/bytes.h"
#include "kernels/tables/collective.h"

enum {
    HR_SNAPPY_WINDOW = 4096,
    HR_SNAPPY_SEGMENT = 16,
    HR_SNAPPY_GROUP = 256,
    HR_SNAPPY_GROUPS = HR_SNAPPY_WINDOW / HR_SNAPPY_GROUP,
    HR_SNAPPY_TILE = 4096,
    HR_SNAPPY_ROWS = HR_SNAPPY_TILE / 32,
    HR_SNAPPY_BULK = 1024,    /* a literal this long at the start of a window is simply copied */
    HR_SNAPPY_COUNT_BITS = 12 /* a window's tags are counted below this bit, and their output above it */
};

/* Marks a tag's source as the distance from output to input, modulo 2^31. A copy's source is its offset. */
#define HR_SNAPPY_LITERAL 0x80000000u

typedef struct {
    u32 tag_starts[HR_SNAPPY_WINDOW / 2 + 1], tag_sources[HR_SNAPPY_WINDOW / 2];
    u32 row_marks[HR_SNAPPY_ROWS]; /* a bit for each tag that starts in these 32 output bytes, after the first byte */
    u32 resume;                    /* where the next window starts */
    u32 unsettled_round;           /* the latest round of pointer jumping that left a chain unfinished */
    u16 links[HR_SNAPPY_WINDOW + HR_SNAPPY_WINDOW / 8]; /* between input bytes, and later between output bytes */
    u16 group_exits[HR_SNAPPY_GROUPS * HR_SNAPPY_SEGMENT], group_entries[HR_SNAPPY_GROUPS];
    u16 row_tags[HR_SNAPPY_ROWS]; /* the tag that writes a row's first byte */
    u8 bytes[HR_SNAPPY_TILE];
} hr_snappy_state;

typedef struct {
    u32 step; /* input bytes, a literal's own included; zero if the input ends first */
    u32 size, offset;
    bool is_literal;
} hr_snappy_tag;

HR_FN hr_snappy_tag hr_snappy_read_tag(const u8 *input, u32 left) {
    hr_snappy_tag tag;
    u32 code = input[0], kind = code & 3, upper = code >> 2;
    u32 extra = kind == 0 ? (upper < 60 ? 0 : upper - 59) : kind == 3 ? 4 : kind;
    u32 number = extra < left ? (u32)hr_load_bytes(input + 1, extra) : 0;
    tag.is_literal = kind == 0;
    tag.offset = kind == 1 ? number | (upper >> 3) << 8 : number;
    tag.size = kind == 1 ? 4 + (upper & 7) : kind == 0 && extra ? hr_lesser_u32(number, left) + 1 : upper + 1;
    tag.step = 1 + extra + (kind == 0 ? tag.size : 0);
    if (tag.step > left) tag.step = 0;
    return tag;
}

/* Padding between segments keeps their threads on different banks of shared memory. */
HR_FN u32 hr_snappy_slot(u32 at) {
    return at + at / HR_SNAPPY_SEGMENT * 2;
}

HR_FN u32 hr_snappy_follow(const hr_snappy_state *state, u32 at, u32 end) {
    while (at < end) at = state->links[hr_snappy_slot(at)];
    return at;
}

/* Links each of the window's `limit` bytes to the first tag past its segment, were a tag to start at that byte. */
HR_FN void hr_snappy_link_segments(hr_snappy_state *state, const u8 *window, u32 limit, u32 left) {
    u32 codes[HR_SNAPPY_WINDOW / HR_BLOCK];
    HR_UNROLL
    for (u32 k = 0; k < HR_SNAPPY_WINDOW / HR_BLOCK; k++) {
        u32 at = k * HR_BLOCK + hr_thread();
        codes[k] = at < limit ? window[at] : 0;
    }
    HR_UNROLL
    for (u32 k = 0; k < HR_SNAPPY_WINDOW / HR_BLOCK; k++) {
        u32 at = k * HR_BLOCK + hr_thread(), kind = codes[k] & 3;
        u32 step = kind == 0 ? 2 + (codes[k] >> 2) : kind == 3 ? 5 : kind + 1;
        if (step > 61) step = hr_snappy_read_tag(window + at, left - at).step;
        state->links[hr_snappy_slot(at)] = (u16)(step ? hr_lesser_u32(at + step, limit) : limit);
    }
    hr_barrier();
    for (u32 start = hr_thread() * HR_SNAPPY_SEGMENT; start < limit; start += HR_BLOCK * HR_SNAPPY_SEGMENT) {
        u32 end = hr_lesser_u32(start + HR_SNAPPY_SEGMENT, limit);
        for (u32 at = end; at-- > start;) {
            u32 next = state->links[hr_snappy_slot(at)];
            if (next < end) state->links[hr_snappy_slot(at)] = state->links[hr_snappy_slot(next)];
        }
    }
    hr_barrier();
}

/* Finds the first real tag at or after the start of each group. A group is nearly always entered in its first segment,
 * so the ways out from there are worked out beforehand, in parallel. */
HR_FN void hr_snappy_link_groups(hr_snappy_state *state, u32 limit) {
    for (u32 i = hr_thread(); i < HR_SNAPPY_GROUPS * HR_SNAPPY_SEGMENT; i += HR_BLOCK) {
        u32 start = i / HR_SNAPPY_SEGMENT * HR_SNAPPY_GROUP, end = hr_lesser_u32(start + HR_SNAPPY_GROUP, limit);
        state->group_exits[i] = (u16)hr_snappy_follow(state, start + i % HR_SNAPPY_SEGMENT, end);
    }
    hr_barrier();
    if (hr_thread() == 0) {
        u32 at = 0;
        for (u32 start = 0; start < limit; start += HR_SNAPPY_GROUP) {
            u32 group = start / HR_SNAPPY_GROUP;
            state->group_entries[group] = (u16)at;
            at = at - start < HR_SNAPPY_SEGMENT
                     ? state->group_exits[group * HR_SNAPPY_SEGMENT + at - start]
                     : hr_snappy_follow(state, at, hr_lesser_u32(start + HR_SNAPPY_GROUP, limit));
        }
    }
    hr_barrier();
}

/* Lists the tags of the window at `read`, sets `resume`, and gives their number. A literal that is longer than a window
 * is left for the next. */
HR_FN u32 hr_snappy_list_tags(hr_snappy_state *state, const u8 *input, u32 input_size, u32 read, u32 written) {
    u32 limit = hr_lesser_u32(input_size - read, HR_SNAPPY_WINDOW);
    hr_snappy_link_segments(state, input + read, limit, input_size - read);
    hr_snappy_link_groups(state, limit);

    u32 start = hr_thread() * (HR_SNAPPY_WINDOW / HR_BLOCK), first = 0, end = 0;
    if (start < limit) {
        first = read + hr_snappy_follow(state, state->group_entries[start / HR_SNAPPY_GROUP], start);
        end = read + hr_lesser_u32(start + HR_SNAPPY_WINDOW / HR_BLOCK, limit);
    }
    u32 own = 0, at = first;
    while (at < end) {
        hr_snappy_tag tag = hr_snappy_read_tag(input + at, input_size - at);
        if (tag.step == 0 || tag.size >= HR_SNAPPY_WINDOW) {
            hr_atomic_max_u32(&state->resume, tag.step ? at : HR_BAD_POSITION);
            break;
        }
        own += tag.size << HR_SNAPPY_COUNT_BITS | 1;
        at += tag.step;
        if (at >= read + limit) hr_atomic_max_u32(&state->resume, at);
    }

    u32 total, before = hr_block_scan_u32(own, &total), mask = (1u << HR_SNAPPY_COUNT_BITS) - 1;
    u32 index = before & mask, position = written + (before >> HR_SNAPPY_COUNT_BITS);
    for (end = at, at = first; at < end; index++) {
        hr_snappy_tag tag = hr_snappy_read_tag(input + at, input_size - at);
        at += tag.step;
        if (!tag.is_literal && tag.offset - 1 >= position) hr_atomic_max_u32(&state->resume, HR_BAD_POSITION);
        state->tag_starts[index] = position;
        state->tag_sources[index] = tag.is_literal ? (at - tag.size - position) | HR_SNAPPY_LITERAL : tag.offset;
        position += tag.size;
    }
    if (hr_thread() == 0) state->tag_starts[total & mask] = written + (total >> HR_SNAPPY_COUNT_BITS);
    hr_barrier();
    return total & mask;
}

/* Records which tag writes each of the `size` output bytes from `tile`. */
HR_FN void hr_snappy_mark_tags(hr_snappy_state *state, u32 tags, u32 tile, u32 size) {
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
HR_FN void hr_snappy_link_bytes(hr_snappy_state *state, const hr_page_transfer *page, u32 tile, u32 size, u32 *links) {
    u32 fetched[HR_SNAPPY_TILE / HR_BLOCK];
    HR_UNROLL
    for (u32 k = 0; k < HR_SNAPPY_TILE / HR_BLOCK; k++) {
        u32 i = k * HR_BLOCK + hr_thread(), inside = hr_lesser_u32(i, size - 1), row = inside / 32;
        u32 tag = state->row_tags[row] + hr_popcount_u32(state->row_marks[row] << (31 - inside % 32));
        u32 source = state->tag_sources[tag];
        const u8 *from = source & HR_SNAPPY_LITERAL ? page->input + ((tile + inside + source) & ~HR_SNAPPY_LITERAL)
                                                    : page->output + (tile + inside - source);
        links[k] = source <= inside ? inside - source : inside;
        fetched[k] = source <= inside ? 0 : *from;
    }
    HR_UNROLL
    for (u32 k = 0; k < HR_SNAPPY_TILE / HR_BLOCK; k++) {
        state->links[k * HR_BLOCK + hr_thread()] = (u16)links[k];
        state->bytes[k * HR_BLOCK + hr_thread()] = (u8)fetched[k];
    }
    hr_barrier();
}

/* Each round makes every link four times as long. */
HR_FN void hr_snappy_settle_links(hr_snappy_state *state, u32 *links, u32 *round_number) {
    do {
        u32 moved = 0;
        HR_UNROLL
        for (u32 k = 0; k < HR_SNAPPY_TILE / HR_BLOCK; k++) {
            u32 nearer = state->links[state->links[links[k]]];
            links[k] = state->links[nearer];
            moved |= nearer ^ links[k];
        }
        ++*round_number;
        hr_barrier();
        HR_UNROLL
        for (u32 k = 0; k < HR_SNAPPY_TILE / HR_BLOCK; k++) state->links[k * HR_BLOCK + hr_thread()] = (u16)links[k];
        if (hr_ballot(moved != 0) && hr_lane() == 0) hr_atomic_max_u32(&state->unsettled_round, *round_number);
        hr_barrier();
    } while (state->unsettled_round == *round_number);
}

HR_FN void hr_snappy_write_tile(hr_snappy_state *state, const hr_page_transfer *page, u32 tags, u32 tile, u32 size,
                                u32 *round_number) {
    u32 links[HR_SNAPPY_TILE / HR_BLOCK];
    hr_snappy_mark_tags(state, tags, tile, size);
    hr_snappy_link_bytes(state, page, tile, size, links);
    for (u32 row = hr_thread(); row < HR_SNAPPY_ROWS; row += HR_BLOCK) state->row_marks[row] = 0;
    hr_snappy_settle_links(state, links, round_number);
    HR_UNROLL
    for (u32 k = 0; k < HR_SNAPPY_TILE / HR_BLOCK; k++) links[k] = state->bytes[links[k]];
    HR_UNROLL
    for (u32 k = 0; k < HR_SNAPPY_TILE / HR_BLOCK; k++) {
        u32 i = k * HR_BLOCK + hr_thread();
        if (i < size) page->output[tile + i] = (u8)links[k];
    }
}

/* The usual decoder, for a block of one thread. */
HR_FN bool hr_snappy_decompress_serially(const hr_page_transfer *page, u32 read) {
    u8 *output = page->output;
    u32 written = 0;
    while (read < page->input_size) {
        hr_snappy_tag tag = hr_snappy_read_tag(page->input + read, page->input_size - read);
        if (tag.step == 0 || tag.size > page->output_size - written) return false;
        if (!tag.is_literal && tag.offset - 1 >= written) return false;
        read += tag.step;
        const u8 *from = tag.is_literal ? page->input + read - tag.size : output + written - tag.offset;
        for (u32 i = 0; i < tag.size; i++) output[written++] = from[i];
    }
    return read == page->input_size && written == page->output_size;
}

/* False if the page is malformed. */
HR_FN bool hr_snappy_decompress_page(hr_snappy_state *state, const hr_page_transfer *page) {
    u32 read = 0, written = 0, round_number = 0;
    if (hr_read_varint(page->input, page->input_size, &read) != page->output_size) return false;
    if (HR_BLOCK == 1) return hr_snappy_decompress_serially(page, read);
    while (read < page->input_size) {
        hr_snappy_tag first = hr_snappy_read_tag(page->input + read, page->input_size - read);
        if (first.step == 0 || first.size > page->output_size - written) return false;
        if (first.size >= HR_SNAPPY_BULK) {
            read += first.step;
            hr_block_copy_bytes(page->output + written, page->input + read - first.size, first.size);
            written += first.size;
            continue;
        }
        u32 tags = hr_snappy_list_tags(state, page->input, page->input_size, read, written);
        u32 end = state->tag_starts[tags];
        read = state->resume;
        if (read == HR_BAD_POSITION || end > page->output_size) return false;
        for (u32 tile = written; tile < end; tile += HR_SNAPPY_TILE)
            hr_snappy_write_tile(state, page, tags, tile, hr_lesser_u32(end - tile, HR_SNAPPY_TILE), &round_number);
        written = end;
    }
    return read == page->input_size && written == page->output_size;
}

HR_KERNEL(hr_decompress_snappy_pages, hr_transfer_args) {
    HR_SHARED hr_snappy_state state;
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_page_transfer page = args->transfers[i];
        for (u32 row = hr_thread(); row < HR_SNAPPY_ROWS; row += HR_BLOCK) state.row_marks[row] = 0;
        if (hr_thread() == 0) state.resume = state.unsettled_round = 0;
        if (!hr_snappy_decompress_page(&state, &page) && hr_thread() == 0)
            hr_report_fault(args->failure, page.extent, HR_PAGE_BAD_COMPRESSION);
        hr_barrier();
    }
}
