/* One pass of a stable radix sort of codes with their rows. */
#pragma once

#include "kernels/tables/collective.h"
#include "kernels/tables/sort_abi.h"

#define HR_RADIX_ITEMS (HR_RADIX_TILE / HR_BLOCK)

HR_FN u32 hr_radix_digit(const hr_radix_args *args, u64 code) {
    return (u32)(code >> args->shift) & (HR_RADIX - 1);
}

HR_FN u32 hr_radix_range_end(const hr_radix_args *args, u32 range) {
    u32 first = range * args->per_range;
    return args->count - first < args->per_range ? args->count : first + args->per_range;
}

/* Where a thread's first item lies in a tile. A warp's items lie together, and its lanes take turns. */
HR_FN u32 hr_radix_first_item(void) {
    return hr_warp() * HR_WARP * HR_RADIX_ITEMS + hr_lane();
}

/* Items past the end get the last digit, so they sort to the end of the tile. */
HR_FN void hr_radix_load(const u64 *tile, u32 count, u64 *codes) {
    HR_UNROLL
    for (u32 i = 0; i < HR_RADIX_ITEMS; i++) {
        u32 item = hr_radix_first_item() + i * HR_WARP;
        codes[i] = item < count ? tile[item] : ~0ull;
    }
}

HR_KERNEL(hr_radix_count, hr_radix_args) {
    HR_SHARED u32 counts[HR_RADIX];
    for (u32 range = hr_block(); range < args->ranges; range += hr_blocks()) {
        for (u32 digit = hr_thread(); digit < HR_RADIX; digit += HR_BLOCK) counts[digit] = 0;
        hr_barrier();
        for (u32 tile = range * args->per_range, end = hr_radix_range_end(args, range); tile < end;
             tile += HR_RADIX_TILE) {
            u64 codes[HR_RADIX_ITEMS];
            hr_radix_load(args->codes + tile, end - tile, codes);
            HR_UNROLL
            for (u32 i = 0; i < HR_RADIX_ITEMS; i++)
                if (hr_radix_first_item() + i * HR_WARP < end - tile)
                    hr_atomic_add_u32(&counts[hr_radix_digit(args, codes[i])], 1);
        }
        hr_barrier();
        for (u32 digit = hr_thread(); digit < HR_RADIX; digit += HR_BLOCK)
            args->counts[digit * args->ranges + range] = counts[digit];
    }
}

/* A tile is sorted in shared memory first, so that each digit's items leave together. */
typedef struct {
    u64 codes[HR_RADIX_TILE];
    u32 rows[HR_RADIX_TILE];
    u16 warp_slots[HR_BLOCK_WARPS][HR_RADIX]; /* how many items a warp has with a digit; later, their first slot */
    u32 next_output[HR_RADIX];
    u32 slot_to_output[HR_RADIX];
} hr_radix_tile;

/* The lanes with the same digit. A vote per bit is faster than the match instruction when digits differ. */
HR_FN u32 hr_radix_peers(u32 digit) {
    u32 peers = HR_WARP == 1 ? 1 : ~0u;
    HR_UNROLL
    for (u32 bit = 0; HR_WARP > 1 && bit < HR_RADIX_BITS; bit++) {
        bool set = digit >> bit & 1;
        u32 lanes = hr_ballot(set);
        peers &= set ? lanes : ~lanes;
    }
    return peers;
}

/* How many of the warp's earlier items have this digit. */
HR_FN u32 hr_radix_rank_in_warp(u16 *counts, u32 digit) {
    u32 peers = hr_radix_peers(digit), earlier_peers = hr_popcount_u32(peers & hr_lanes_before());
    u32 seen = counts[digit];
    hr_warp_barrier();
    if (earlier_peers == 0) counts[digit] = (u16)(seen + hr_popcount_u32(peers));
    hr_warp_barrier();
    return seen + earlier_peers;
}

HR_FN void hr_radix_assign_slots(hr_radix_tile *shared) {
    u32 carried = 0;
    for (u32 digit = hr_thread(); digit < HR_RADIX; digit += HR_BLOCK) {
        u32 count = 0, total;
        HR_UNROLL
        for (u32 warp = 0; warp < HR_BLOCK_WARPS; warp++) count += shared->warp_slots[warp][digit];
        u32 slot = carried + hr_block_scan_u32(count, &total);
        carried += total;
        shared->slot_to_output[digit] = shared->next_output[digit] - slot;
        shared->next_output[digit] += count;
        HR_UNROLL
        for (u32 warp = 0; warp < HR_BLOCK_WARPS; warp++) {
            u32 items = shared->warp_slots[warp][digit];
            shared->warp_slots[warp][digit] = (u16)slot;
            slot += items;
        }
    }
}

HR_FN void hr_radix_scatter_tile(const hr_radix_args *args, hr_radix_tile *shared, u32 first, u32 count) {
    u64 codes[HR_RADIX_ITEMS];
    u32 slots[HR_RADIX_ITEMS];
    u16 *warp_slots = shared->warp_slots[hr_warp()];
    hr_radix_load(args->codes + first, count, codes);
    for (u32 digit = hr_lane(); digit < HR_RADIX; digit += HR_WARP) warp_slots[digit] = 0;
    hr_warp_barrier();
    HR_UNROLL
    for (u32 i = 0; i < HR_RADIX_ITEMS; i++)
        slots[i] = hr_radix_rank_in_warp(warp_slots, hr_radix_digit(args, codes[i]));
    hr_barrier();
    hr_radix_assign_slots(shared);
    hr_barrier();
    HR_UNROLL
    for (u32 i = 0; i < HR_RADIX_ITEMS; i++) {
        u32 item = hr_radix_first_item() + i * HR_WARP, slot = slots[i] + warp_slots[hr_radix_digit(args, codes[i])];
        shared->codes[slot] = codes[i];
        shared->rows[slot] = args->rows[first + (item < count ? item : 0)];
    }
    hr_barrier();
    for (u32 slot = hr_thread(); slot < count; slot += HR_BLOCK) {
        u64 code = shared->codes[slot];
        u32 output = shared->slot_to_output[hr_radix_digit(args, code)] + slot;
        args->to_codes[output] = code;
        args->to_rows[output] = shared->rows[slot];
    }
}

HR_KERNEL(hr_radix_scatter, hr_radix_args) {
    HR_SHARED hr_radix_tile shared;
    for (u32 range = hr_block(); range < args->ranges; range += hr_blocks()) {
        for (u32 digit = hr_thread(); digit < HR_RADIX; digit += HR_BLOCK)
            shared.next_output[digit] = (u32)args->starts[digit * args->ranges + range];
        u32 end = hr_radix_range_end(args, range);
        for (u32 tile = range * args->per_range; tile < end; tile += HR_RADIX_TILE)
            hr_radix_scatter_tile(args, &shared, tile, end - tile < HR_RADIX_TILE ? end - tile : (u32)HR_RADIX_TILE);
    }
}
