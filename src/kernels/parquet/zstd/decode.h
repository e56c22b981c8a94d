/* Undoing the entropy coding of all blocks at once. Sequences take longer than literals, so they start first. */
#pragma once

#include "kernels/parquet/zstd/literals.h"
#include "kernels/parquet/zstd/sequences.h"

typedef union {
    hr_zstd_sequence_state sequences;
    hr_huffman_state literals;
} hr_zstd_warp_state;

HR_KERNEL(hr_decode_zstd_blocks, hr_zstd_args) {
    HR_SHARED hr_zstd_warp_state states[HR_BLOCK_WARPS];
    hr_zstd_warp_state *state = &states[hr_warp()];
    i64 count = (i64)args->totals->blocks;
    for (i64 job = hr_grid_thread() / HR_WARP; job < 2 * count; job += hr_grid_size() / HR_WARP) {
        hr_zstd_block *block = args->blocks + (job < count ? job : job - count);
        if (job < count) {
            bool is_sound = block->sequence_count == 0 || hr_zstd_decode_sequences(&state->sequences, block);
            if (hr_lane() == 0) block->is_sound = is_sound;
        } else if (!hr_zstd_decode_literals(&state->literals, block) && hr_lane() == 0) {
            hr_report_fault(args->work.failure, block->extent, HR_PAGE_BAD_COMPRESSION);
        }
        hr_warp_barrier();
    }
}
