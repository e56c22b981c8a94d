/* Sums and scans over a warp or a block. Every thread of it must call, and calls may follow one another at once. */
#pragma once

#include "kernels/types.h"

#define HR_BLOCK_WARPS (HR_BLOCK / HR_WARP)

/* The mask of the lanes before the caller's. */
HR_FN u32 hr_lanes_before(void) {
    return (1u << hr_lane()) - 1;
}

/* Every lane gets the sum. */
HR_FN u64 hr_warp_sum_u64(u64 value) {
    HR_UNROLL
    for (u32 mask = HR_WARP / 2; mask > 0; mask /= 2) value += hr_shuffle_xor_u64(value, mask);
    return value;
}

/* Every lane gets the bits that any lane has. */
HR_FN u64 hr_warp_or_u64(u64 value) {
    HR_UNROLL
    for (u32 mask = HR_WARP / 2; mask > 0; mask /= 2) value |= hr_shuffle_xor_u64(value, mask);
    return value;
}

/* Every lane gets the greatest. */
HR_FN u64 hr_warp_greatest_u64(u64 value) {
    HR_UNROLL
    for (u32 mask = HR_WARP / 2; mask > 0; mask /= 2) {
        u64 other = hr_shuffle_xor_u64(value, mask);
        if (other > value) value = other;
    }
    return value;
}

/* The sum over the lanes up to the caller's, its own included. */
HR_FN u32 hr_warp_running_sum_u32(u32 value) {
    HR_UNROLL
    for (u32 distance = 1; distance < HR_WARP; distance *= 2) {
        u32 earlier = hr_shuffle_up_u32(value, distance);
        if (hr_lane() >= distance) value += earlier;
    }
    return value;
}

HR_FN u64 hr_warp_running_sum_u64(u64 value) {
    HR_UNROLL
    for (u32 distance = 1; distance < HR_WARP; distance *= 2) {
        u64 earlier = hr_shuffle_up_u64(value, distance);
        if (hr_lane() >= distance) value += earlier;
    }
    return value;
}

/* The sum over the warps before the caller's of what their last lanes pass; *total gets that over all warps. */
HR_FN u64 hr_scan_warps(u64 warp_sum, u64 *total) {
    HR_SHARED u64 warp_sums[HR_BLOCK_WARPS];
    if (hr_lane() == HR_WARP - 1) warp_sums[hr_warp()] = warp_sum;
    hr_barrier();
    u64 before = 0, all = 0;
    HR_UNROLL
    for (u32 warp = 0; warp < HR_BLOCK_WARPS; warp++) {
        if (warp == hr_warp()) before = all;
        all += warp_sums[warp];
    }
    hr_barrier(); /* the next call writes the same memory */
    *total = all;
    return before;
}

/* Every thread gets the sum. */
HR_FN u64 hr_block_sum_u64(u64 value) {
    u64 total;
    hr_scan_warps(hr_warp_sum_u64(value), &total);
    return total;
}

/* The sum over the threads before the caller; every thread's *total gets the block's sum. */
HR_FN u32 hr_block_scan_u32(u32 value, u32 *total) {
    u32 running = hr_warp_running_sum_u32(value);
    u64 all, before = hr_scan_warps(running, &all);
    *total = (u32)all;
    return (u32)before + running - value;
}

HR_FN u64 hr_block_scan_u64(u64 value, u64 *total) {
    u64 running = hr_warp_running_sum_u64(value);
    return hr_scan_warps(running, total) + running - value;
}
