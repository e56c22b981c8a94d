/* Updating a group's aggregates, in its record or in the block's cache, and reading them out. */
#pragma once

#include "kernels/functions/sums.h"
#include "kernels/operators/group_abi.h"
#include "kernels/operators/pipeline.h"

HR_FN void hr_add_three_words(u64 *sum, u32 stride, u64 low, u128 upper) {
    upper += hr_atomic_add_u64(sum, low) + low < low;
    u64 middle = (u64)upper, high = (u64)(upper >> 64);
    if (middle) high += hr_atomic_add_u64(sum + stride, middle) + middle < middle;
    if (high) hr_atomic_add_u64(sum + 2 * stride, high);
}

HR_FN void hr_add_wide(u64 *sum, u32 stride, i128 value) {
    hr_add_three_words(sum, stride, (u64)value, (u128)(value >> 64));
}

HR_FN bool hr_wide_sum_fits(const u64 *sum) {
    return sum[2] == (u64)((i64)sum[1] >> 63) && hr_decimal_fits(hr_wide_of_words(sum[0], sum[1]), 38);
}

/* The atomic add gives the old total, from which its rounding error follows. */
HR_FN void hr_add_float(u64 *sum, u32 stride, f64 value, f64 error) {
    error += hr_add_exactly(hr_atomic_add_f64((f64 *)sum, value), value).error;
    if (error != 0) hr_atomic_add_f64((f64 *)(sum + stride), error);
}

HR_FN hr_sum hr_float_sum_at(const u64 *sum, u32 stride) {
    return hr_sum_of(hr_f64_of_bits(sum[0]), hr_f64_of_bits(sum[stride]));
}

/* The greatest of these is the greatest float, or with a `flip` of all ones the least. NaN is zero, and never wins. */
HR_FN u64 hr_float_score(f64 value, u64 flip) {
    u64 bits = hr_bits_of_f64(value);
    return value != value ? 0 : (bits >> 63 ? ~bits : bits | 1ull << 63) ^ flip;
}

HR_FN f64 hr_float_of_score(u64 score, u64 flip) {
    u64 rank = score ^ flip;
    return hr_f64_of_bits(!score ? 0x7FF8ull << 48 : rank >> 63 ? rank ^ 1ull << 63 : ~rank);
}

/* What the first row to come offered for this word of its group. No offer may be zero. */
HR_FN u64 hr_first_offer(u64 *word, u64 offer) {
    u64 held = *word;
    if (!held) held = hr_atomic_cas_u64(word, 0, offer);
    return held ? held : offer;
}

/* How far `value` lies from the group's pivot, which is the first value to come. Squares of such distances keep the
 * precision that squares of large, close values would lose. */
HR_FN f64 hr_from_pivot(u64 *pivot, f64 value) {
    return value - hr_f64_of_bits(~hr_first_offer(pivot, ~hr_bits_of_f64(isfinite(value) ? value : 0.0)));
}

/* `sums` holds that of the distances from the pivot, and then that of their squares. */
HR_FN f64 hr_variance(const u64 *sums, u64 count, u64 ddof) {
    f64 sum = hr_round_sum(hr_float_sum_at(sums, 1)).total;
    f64 spread = hr_round_sum(hr_float_sum_at(sums + HR_FLOAT_SUM_WORDS, 1)).total - sum * (sum / (f64)count);
    return (spread < 0 ? 0 : spread) / (f64)(count - ddof);
}

HR_FN void hr_cache_clear(hr_group_cache *cache, const hr_cache_plan *plan) {
    hr_cache_shape shape = plan->shape;
    for (u32 i = hr_thread(); i < shape.lines * plan->kinds.words * shape.replicas; i += HR_BLOCK) cache->cells[i] = 0;
    for (u32 i = hr_thread(); i < shape.lines; i += HR_BLOCK) cache->owners[i] = HR_NO_ROW;
    hr_barrier();
}

/* The caller's first cell for a group, or HR_NO_ROW. Lines go to the first groups to ask, so mostly to common ones. */
HR_FN u32 hr_cache_find(hr_group_cache *cache, hr_cache_shape shape, u32 words, u32 slot) {
    u32 line = (slot * 0x9E3779B1u >> 16) * shape.lines >> 16;
    for (u32 probe = 0; probe < shape.probes; probe++) {
        u32 owner = hr_load_relaxed_u32(cache->owners + line);
        if (owner == HR_NO_ROW) owner = hr_atomic_cas_u32(cache->owners + line, HR_NO_ROW, slot);
        if (owner == HR_NO_ROW || owner == slot)
            return line * words * shape.replicas + (hr_lane() & (shape.replicas - 1));
        line = line + 1 == shape.lines ? 0 : line + 1;
    }
    return HR_NO_ROW;
}

HR_FN void hr_cache_flush_word(const u64 *cells, u32 replicas, hr_cached_words kinds, u32 word, u64 *state) {
    if (word >= kinds.maxima_end) {
        if ((word - kinds.maxima_end) % HR_WIDE_SUM_WORDS) return;
        u128 low = 0, upper = 0;
        for (u32 i = 0; i < replicas; i++) {
            low += cells[i];
            upper += (u128)hr_wide_of_words(cells[replicas + i], cells[2 * replicas + i]);
        }
        hr_add_three_words(state, 1, (u64)low, upper + (low >> 64));
        return;
    }
    if (word >= kinds.wholes_end && word < kinds.floats_end) {
        if ((word - kinds.wholes_end) % HR_FLOAT_SUM_WORDS) return;
        hr_sum sum = hr_sum_of(0, 0);
        for (u32 i = 0; i < replicas; i++) sum = hr_join_sums(sum, hr_float_sum_at(cells + i, replicas));
        sum = hr_round_sum(sum);
        hr_add_float(state, 1, sum.total, sum.error);
        return;
    }
    u64 sum = 0, greatest = 0;
    for (u32 i = 0; i < replicas; i++) {
        sum += cells[i];
        if (cells[i] > greatest) greatest = cells[i];
    }
    if (word < kinds.wholes_end)
        hr_atomic_add_u64(state, sum);
    else
        hr_atomic_max_u64(state, greatest);
}

HR_FN void hr_cache_flush(const hr_group_cache *cache, const hr_cache_plan *plan, const hr_group_table *table) {
    hr_cache_shape shape = plan->shape;
    hr_cached_words kinds = plan->kinds;
    hr_barrier();
    for (u32 i = hr_thread(); i < shape.lines * kinds.words; i += HR_BLOCK) {
        u32 slot = cache->owners[i / kinds.words], word = i % kinds.words;
        if (slot == HR_NO_ROW) continue;
        hr_cache_flush_word(cache->cells + i * shape.replicas, shape.replicas, kinds, word,
                            table->records + (u64)slot * plan->record_words + plan->first + word);
    }
}
