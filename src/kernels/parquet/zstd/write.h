/* A block of threads writes a page from its decoded literals and sequences. */
#pragma once

#include "kernels/parquet/copies.h"
#include "kernels/parquet/zstd/checksum.h"
#include "kernels/parquet/zstd/sequences.h"

/* Sequences at a time. Each gives a tag for its match, and one for its literals if it has any. */
enum { HR_ZSTD_BATCH = HR_COPY_TAGS / 2 };

typedef struct {
    hr_copy_state copies;
    u32 has_bad_offset;
} hr_zstd_write_state;

/* Tags, literals and output bytes are summed as fields of one word. A sound block overflows none. */
enum { HR_ZSTD_SUM_BITS = 20, HR_ZSTD_SUM_MASK = (1 << HR_ZSTD_SUM_BITS) - 1 };

typedef struct {
    u32 literals, written, round_number;
    hr_zstd_history history; /* before the current block */
} hr_zstd_progress;

HR_FN u64 hr_zstd_sums_of(u64 sequence) {
    u64 literals = sequence & HR_ZSTD_LENGTH_MASK;
    u64 size = literals + (sequence >> HR_ZSTD_LENGTH_BITS & HR_ZSTD_LENGTH_MASK) + HR_ZSTD_MIN_MATCH;
    return (size << HR_ZSTD_SUM_BITS | literals) << HR_ZSTD_SUM_BITS | (literals ? 2 : 1);
}

HR_FN void hr_zstd_add_tags(hr_zstd_write_state *state, const hr_zstd_progress *progress, u64 sequence, u64 before) {
    u32 tag = (u32)before & HR_ZSTD_SUM_MASK, literals = (u32)sequence & HR_ZSTD_LENGTH_MASK;
    u32 first_literal = progress->literals + ((u32)(before >> HR_ZSTD_SUM_BITS) & HR_ZSTD_SUM_MASK);
    u32 position = progress->written + (u32)(before >> 2 * HR_ZSTD_SUM_BITS);
    u32 offset = hr_zstd_resolve((u32)(sequence >> 2 * HR_ZSTD_LENGTH_BITS), progress->history);
    if (literals) {
        state->copies.tag_starts[tag] = position;
        state->copies.tag_sources[tag++] = (first_literal - position) | HR_COPY_LITERAL;
    }
    state->copies.tag_starts[tag] = position + literals;
    state->copies.tag_sources[tag] = offset;
    if (offset - 1 >= position + literals) hr_atomic_max_u32(&state->has_bad_offset, 1);
}

/* Gives the sums over all `count` sequences. */
HR_FN u64 hr_zstd_list_tags(hr_zstd_write_state *state, const hr_zstd_progress *progress, const u64 *sequences,
                            u32 count) {
    u32 first = hr_thread() * (HR_ZSTD_BATCH / HR_BLOCK);
    u64 own[HR_ZSTD_BATCH / HR_BLOCK], sums = 0, total;
    HR_UNROLL
    for (u32 k = 0; k < HR_ZSTD_BATCH / HR_BLOCK; k++) {
        own[k] = sequences[hr_lesser_u32(first + k, count - 1)];
        sums += first + k < count ? hr_zstd_sums_of(own[k]) : 0;
    }
    sums = hr_block_scan_u64(sums, &total);
    HR_UNROLL
    for (u32 k = 0; k < HR_ZSTD_BATCH / HR_BLOCK; k++) {
        if (first + k < count) hr_zstd_add_tags(state, progress, own[k], sums);
        sums += hr_zstd_sums_of(own[k]);
    }
    if (hr_thread() == 0)
        state->copies.tag_starts[total & HR_ZSTD_SUM_MASK] = progress->written + (u32)(total >> 2 * HR_ZSTD_SUM_BITS);
    hr_barrier();
    return total;
}

HR_FN bool hr_zstd_write_block(hr_zstd_write_state *state, const hr_page_transfer *page, const hr_zstd_block *block,
                               hr_zstd_progress *progress) {
    hr_copy_ends ends = {block->literals, page->output};
    u32 count = block->sequence_count;
    if (!block->is_sound) return false;
    progress->literals = 0;
    for (u32 done = 0; done < count; done += HR_ZSTD_BATCH) {
        u64 total =
            hr_zstd_list_tags(state, progress, block->sequences + done, hr_lesser_u32(count - done, HR_ZSTD_BATCH));
        u32 end = progress->written + (u32)(total >> 2 * HR_ZSTD_SUM_BITS);
        if (state->has_bad_offset || end > page->output_size) return false;
        hr_copy_write_tags(&state->copies, ends, (u32)total & HR_ZSTD_SUM_MASK, progress->written, end,
                           &progress->round_number);
        progress->literals += (u32)(total >> HR_ZSTD_SUM_BITS) & HR_ZSTD_SUM_MASK;
        progress->written = end;
    }
    if (count > 0) progress->history = hr_zstd_after(block->history, progress->history);
    u32 last_literals = block->literal_count - progress->literals;
    if (last_literals > page->output_size - progress->written) return false;
    hr_block_copy_bytes(ends.output + progress->written, ends.literals + progress->literals, last_literals);
    progress->written += last_literals;
    return true;
}

HR_KERNEL(hr_write_zstd_pages, hr_zstd_args) {
    HR_SHARED hr_zstd_write_state state;
    for (u32 i = hr_block(); i < args->work.count; i += hr_blocks()) {
        hr_page_transfer page = args->work.transfers[i];
        hr_zstd_page listed = args->pages[i];
        hr_zstd_progress progress = {0, 0, 0, {1, 4, 8}};
        hr_copy_begin(&state.copies);
        if (hr_thread() == 0) state.has_bad_offset = 0;
        bool is_sound = listed.block_count > 0;
        for (u32 k = 0; is_sound && k < listed.block_count; k++)
            is_sound = hr_zstd_write_block(&state, &page, args->blocks + listed.first.blocks + k, &progress);
        hr_barrier();
        if (hr_thread() != 0) continue;
        is_sound &= progress.written == page.output_size;
        if (is_sound && listed.has_checksum)
            is_sound =
                hr_zstd_checksum(page.output, page.output_size) == hr_load_bytes(page.input + page.input_size - 4, 4);
        if (!is_sound) hr_report_fault(args->work.failure, page.extent, HR_PAGE_BAD_COMPRESSION);
    }
}
