/* Prefix sums and row selection. */
#pragma once

#include "kernels/column_abi.h"
#include "kernels/tables/collective.h"
#include "kernels/tables/scan_abi.h"

HR_FN i64 hr_scan_range_end(const hr_scan_ranges *ranges, u32 range) {
    i64 end = (range + 1) * ranges->per_range;
    return end < ranges->items ? end : ranges->items;
}

HR_FN void hr_scan_store_total(const hr_scan_ranges *ranges, u32 range, u64 thread_sum) {
    u64 total = hr_block_sum_u64(thread_sum);
    if (hr_thread() == 0) ranges->totals[range] = total;
}

HR_FN u64 hr_scan_total_before(const hr_scan_ranges *ranges, u32 range) {
    u64 sum = 0;
    for (u32 i = hr_thread(); i < range; i += HR_BLOCK) sum += ranges->totals[i];
    return hr_block_sum_u64(sum);
}

HR_KERNEL(hr_prefix_sum_totals, hr_prefix_sum_args) {
    for (u32 range = hr_block(); range < args->ranges.count; range += hr_blocks()) {
        i64 end = hr_scan_range_end(&args->ranges, range);
        u64 sum = 0;
        for (i64 i = range * args->ranges.per_range + hr_thread(); i < end; i += HR_BLOCK) sum += args->counts[i];
        hr_scan_store_total(&args->ranges, range, sum);
    }
}

enum { HR_SUMS_PER_THREAD = 4 };

HR_KERNEL(hr_prefix_sum_write, hr_prefix_sum_args) {
    for (u32 range = hr_block(); range < args->ranges.count; range += hr_blocks()) {
        i64 end = hr_scan_range_end(&args->ranges, range);
        u64 carried = hr_scan_total_before(&args->ranges, range);
        for (i64 tile = range * args->ranges.per_range; tile < end; tile += HR_SUMS_PER_THREAD * HR_BLOCK) {
            i64 first = tile + hr_thread() * HR_SUMS_PER_THREAD;
            u64 within[HR_SUMS_PER_THREAD], own = 0, total;
            HR_UNROLL
            for (u32 i = 0; i < HR_SUMS_PER_THREAD; i++) {
                within[i] = own;
                own += first + i < end ? args->counts[first + i] : 0;
            }
            u64 before = carried + hr_block_scan_u64(own, &total);
            HR_UNROLL
            for (u32 i = 0; i < HR_SUMS_PER_THREAD; i++)
                if (first + i < end) args->sums[first + i] = before + within[i];
            carried += total;
        }
        if (range + 1 == args->ranges.count && hr_thread() == 0) args->sums[end] = carried;
    }
}

/* The multiplication lines up the four bytes' low bits at the top of the word. */
HR_FN u32 hr_pack_4_flags(u32 bytes) {
    return (bytes & 0x01010101u) * 0x10204080u >> 28;
}

HR_FN u32 hr_pack_16_flags(const u8 *flags) {
    hr_view wide = *(const hr_view *)flags; /* one 16-byte load */
    return hr_pack_4_flags(wide.size) | hr_pack_4_flags(wide.prefix) << 4 | hr_pack_4_flags(wide.segment) << 8 |
           hr_pack_4_flags(wide.offset) << 12;
}

HR_FN u32 hr_flag_mask(const hr_select_args *args, i64 index) {
    i64 at = index * HR_FLAGS_PER_MASK, left = args->end - at;
    u32 mask = hr_pack_16_flags(args->flags + at) | hr_pack_16_flags(args->flags + (left > 16 ? at + 16 : at)) << 16;
    if (left < HR_FLAGS_PER_MASK) mask &= (1u << left) - 1;
    return index == 0 ? mask >> args->first << args->first : mask;
}

HR_KERNEL(hr_select_count, hr_select_args) {
    for (u32 range = hr_block(); range < args->ranges.count; range += hr_blocks()) {
        i64 end = hr_scan_range_end(&args->ranges, range);
        u32 selected = 0;
        for (i64 i = range * args->ranges.per_range + hr_thread(); i < end; i += HR_BLOCK) {
            u32 mask = hr_flag_mask(args, i);
            args->masks[i] = mask;
            selected += hr_popcount_u32(mask);
        }
        hr_scan_store_total(&args->ranges, range, selected);
    }
}

/* A word of padding after every 32 slots keeps threads with full masks on different banks. */
HR_FN u32 hr_select_slot(u32 index) {
    return index + index / 32 * 2;
}

/* A tile's positions gather in shared memory, so that they leave in whole lines. */
HR_KERNEL(hr_select_write, hr_select_args) {
    HR_SHARED u16 staged[HR_BLOCK * (HR_FLAGS_PER_MASK + 2)];
    for (u32 range = hr_block(); range < args->ranges.count; range += hr_blocks()) {
        i64 end = hr_scan_range_end(&args->ranges, range);
        u64 written = hr_scan_total_before(&args->ranges, range);
        for (i64 tile = range * args->ranges.per_range; tile < end; tile += HR_BLOCK) {
            i64 index = tile + hr_thread();
            u32 mask = 0, selected;
            if (index < end) mask = args->masks ? args->masks[index] : hr_flag_mask(args, index);
            u32 slot = hr_block_scan_u32(hr_popcount_u32(mask), &selected);
            for (; mask; mask &= mask - 1)
                staged[hr_select_slot(slot++)] = (u16)(hr_thread() * HR_FLAGS_PER_MASK + hr_trailing_zeros_u32(mask));
            hr_barrier();
            u32 first_row = (u32)(tile * HR_FLAGS_PER_MASK - args->first);
            for (u32 i = hr_thread(); i < selected; i += HR_BLOCK)
                args->rows[written + i] = first_row + staged[hr_select_slot(i)];
            written += selected;
        }
        if (!args->masks && hr_thread() == 0) args->ranges.totals[0] = written;
    }
}
