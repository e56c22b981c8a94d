/* Snappy decompression, a block to a page, safe on any input.
 *
 * A page of numbers has a tag for every few bytes, and each tag's place follows from the one before. So the input is
 * taken a window at a time, and every byte is read as if a tag began there, which gives a link to the next tag. Links
 * are shortened to jumps over a segment, and those to jumps over a group of segments, so that finding the real tags
 * takes a few dozen dependent steps instead of thousands. */
#pragma once

#include "kernels/parquet/copies.h"
#include "kernels/tables/collective.h"

enum {
    HR_SNAPPY_WINDOW = 2 * HR_COPY_TAGS,
    HR_SNAPPY_SEGMENT = 16,
    HR_SNAPPY_GROUP = 256,
    HR_SNAPPY_GROUPS = HR_SNAPPY_WINDOW / HR_SNAPPY_GROUP,
    HR_SNAPPY_BULK = 1024,    /* a literal this long at the start of a window is simply copied */
    HR_SNAPPY_COUNT_BITS = 12 /* a window's tags are counted below this bit, and their output above it */
};

typedef struct {
    hr_copy_state copies;
    u32 resume; /* where the next window starts */
    u16 group_exits[HR_SNAPPY_GROUPS * HR_SNAPPY_SEGMENT], group_entries[HR_SNAPPY_GROUPS];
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
    while (at < end) at = state->copies.links[hr_snappy_slot(at)];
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
        state->copies.links[hr_snappy_slot(at)] = (u16)(step ? hr_lesser_u32(at + step, limit) : limit);
    }
    hr_barrier();
    for (u32 start = hr_thread() * HR_SNAPPY_SEGMENT; start < limit; start += HR_BLOCK * HR_SNAPPY_SEGMENT) {
        u32 end = hr_lesser_u32(start + HR_SNAPPY_SEGMENT, limit);
        for (u32 at = end; at-- > start;) {
            u32 next = state->copies.links[hr_snappy_slot(at)];
            if (next < end) state->copies.links[hr_snappy_slot(at)] = state->copies.links[hr_snappy_slot(next)];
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
        state->copies.tag_starts[index] = position;
        state->copies.tag_sources[index] = tag.is_literal ? (at - tag.size - position) | HR_COPY_LITERAL : tag.offset;
        position += tag.size;
    }
    if (hr_thread() == 0) state->copies.tag_starts[total & mask] = written + (total >> HR_SNAPPY_COUNT_BITS);
    hr_barrier();
    return total & mask;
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
        u32 end = state->copies.tag_starts[tags];
        read = state->resume;
        if (read == HR_BAD_POSITION || end > page->output_size) return false;
        hr_copy_ends ends = {page->input, page->output};
        hr_copy_write_tags(&state->copies, ends, tags, written, end, &round_number);
        written = end;
    }
    return read == page->input_size && written == page->output_size;
}

HR_KERNEL(hr_decompress_snappy_pages, hr_transfer_args) {
    HR_SHARED hr_snappy_state state;
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_page_transfer page = args->transfers[i];
        hr_copy_begin(&state.copies);
        if (hr_thread() == 0) state.resume = 0;
        if (!hr_snappy_decompress_page(&state, &page) && hr_thread() == 0)
            hr_report_fault(args->failure, page.extent, HR_PAGE_BAD_COMPRESSION);
        hr_barrier();
    }
}
