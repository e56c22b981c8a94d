/* Ordering rows by comparing them: small sorts, and the bounds of a top-k or of ranges. */
#pragma once

#include "kernels/order.h"
#include "kernels/tables/sort_abi.h"

HR_FN u32 hr_listed_row(const u32 *rows, i64 index) {
    return rows ? rows[index] : (u32)index;
}

/* An unsigned number that ascends with the value, or with the upper half of a 128-bit one. */
HR_FN u64 hr_sort_rank(const hr_sort_field *key, u32 row) {
    if (key->kind == HR_SORT_FLOAT) {
        if (key->width == 8) return hr_rank_f64(((const f64 *)key->values)[row]);
        return hr_rank_f64(((const f32 *)key->values)[row]) >> 29; /* drops the digits that widening added */
    }
    if (key->width == 16) return hr_rank_i64(((const i64 *)key->values)[2 * (u64)row + 1]);
    u64 bits = key->width == 8 ? ((const u64 *)key->values)[row] : hr_load_narrow(key->values, key->width, row);
    return key->kind == HR_SORT_SIGNED ? bits ^ 1ull << (8 * key->width - 1) : bits;
}

HR_FN u64 hr_sort_lower_half(const hr_sort_field *key, u32 row) {
    return ((const u64 *)key->values)[2 * (u64)row];
}

HR_FN i32 hr_sort_compare_words(u64 a, u64 b) {
    return (i32)(a > b) - (i32)(a < b);
}

HR_FN i32 hr_sort_compare_values(const hr_sort_field *a, u32 a_row, const hr_sort_field *b, u32 b_row) {
    if (a->kind == HR_SORT_TEXT) {
        const hr_view *a_view = (const hr_view *)a->values + a_row, *b_view = (const hr_view *)b->values + b_row;
        if (a_view->prefix != b_view->prefix)
            return hr_sort_compare_words(hr_byte_swap_u64(a_view->prefix), hr_byte_swap_u64(b_view->prefix));
        return hr_str_compare(hr_view_text(a_view, a->heap), hr_view_text(b_view, b->heap));
    }
    i32 order = hr_sort_compare_words(hr_sort_rank(a, a_row), hr_sort_rank(b, b_row));
    if (order || a->width < 16) return order;
    return hr_sort_compare_words(hr_sort_lower_half(a, a_row), hr_sort_lower_half(b, b_row));
}

/* Negative if the row of `a` comes first, and zero if their keys are equal. */
HR_FN i32 hr_sort_compare_rows(hr_sort_fields a, u32 a_row, hr_sort_fields b, u32 b_row) {
    for (u32 i = 0; i < a.count; i++) {
        const hr_sort_field *key = &a.fields[i];
        bool a_valid = hr_is_valid(key->valid, a_row), b_valid = hr_is_valid(b.fields[i].valid, b_row);
        if (a_valid != b_valid) return a_valid == (key->nulls_last != 0) ? -1 : 1;
        i32 order = a_valid ? hr_sort_compare_values(key, a_row, &b.fields[i], b_row) : 0;
        if (order) return key->descending ? -order : order;
    }
    return 0;
}

/* How many of the sorted entries [first, end) come before `row`. Row ids break ties, which makes the sort stable. */
HR_FN u32 hr_merge_count_before(const hr_merge_args *args, i64 first, i64 end, u32 row) {
    i64 low = first;
    while (low < end) {
        i64 middle = (low + end) / 2;
        u32 other = hr_listed_row(args->rows, middle);
        i32 order = other == row ? 0 : hr_sort_compare_rows(args->keys, other, args->keys, row);
        if (order < 0 || (order == 0 && other < row))
            low = middle + 1;
        else
            end = middle;
    }
    return (u32)(low - first);
}

/* A team of lanes finds an entry's place by searching every run at once: more comparisons than merging needs, but a
 * short chain of them, and no barrier. */
HR_KERNEL(hr_merge_runs, hr_merge_args) {
    u32 team = args->ways < HR_WARP ? args->ways : HR_WARP;
    i64 merged_rows = args->run_rows * args->ways;
    for (i64 warp = hr_grid_thread() - hr_lane(); warp < args->count * team; warp += hr_grid_size()) {
        i64 entry = (warp + hr_lane()) / team, start = entry - entry % merged_rows;
        i64 end = start + merged_rows < args->count ? start + merged_rows : args->count;
        u32 member = hr_lane() % team, row = 0, place = 0;
        if (entry < args->count) {
            row = hr_listed_row(args->rows, entry);
            for (i64 run = start + member * args->run_rows; run < end; run += team * args->run_rows) {
                i64 run_end = run + args->run_rows < end ? run + args->run_rows : end;
                bool is_own = run <= entry && entry < run_end;
                place += is_own ? (u32)(entry - run) : hr_merge_count_before(args, run, run_end, row);
            }
        }
        for (u32 mask = team / 2; mask > 0; mask /= 2) place += hr_shuffle_xor_u32(place, mask);
        if (entry < args->count && member == 0) args->merged[start + place] = row;
    }
}

HR_KERNEL(hr_place_rows, hr_place_rows_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size())
        args->order[hr_listed_row(args->positions, i)] = hr_listed_row(args->rows, i);
}

/* One row from each equal stretch, at a scattered place so that periodic data cannot bias the sample. */
HR_KERNEL(hr_sample_rows, hr_sample_rows_args) {
    for (i64 i = hr_grid_thread(); i < args->sample_count; i += hr_grid_size()) {
        i64 first = i * args->count / args->sample_count, end = (i + 1) * args->count / args->sample_count;
        args->sample[i] = hr_listed_row(args->rows, first + (i64)(hr_mix((u64)(i + args->count)) % (u64)(end - first)));
    }
}

HR_KERNEL(hr_flag_leading, hr_flag_leading_args) {
    u32 bound = args->pivot ? *args->pivot : args->earlier_row, ties_end = args->pivot ? bound + 1 : 0;
    for (i64 row = hr_grid_thread(); row < args->count; row += hr_grid_size()) {
        i32 order = hr_sort_compare_rows(args->keys, (u32)row, args->bound_keys, bound);
        args->flags[row] = order < 0 || (order == 0 && row < ties_end);
    }
}

HR_FN u32 hr_range_of_row(const hr_find_ranges_args *args, i64 row) {
    u32 low = 0;
    for (u32 high = args->bound_count; low < high;) {
        u32 middle = (low + high) / 2;
        i32 order = hr_sort_compare_rows(args->bound_keys, middle, args->keys, (u32)row);
        if (order < 0 || (order == 0 && args->bound_positions[middle] <= args->first_position + row))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

HR_KERNEL(hr_sort_find_ranges, hr_find_ranges_args) {
    HR_SHARED u32 counts[HR_MAX_RANGES];
    for (u32 range = hr_thread(); range < HR_MAX_RANGES; range += HR_BLOCK) counts[range] = 0;
    hr_barrier();
    for (i64 row = hr_grid_thread(); row < args->count; row += hr_grid_size()) {
        u32 range = hr_range_of_row(args, row);
        args->codes[row] = range;
        args->rows[row] = (u32)row;
        hr_atomic_add_u32(&counts[range], 1);
    }
    hr_barrier();
    for (u32 range = hr_thread(); range < HR_MAX_RANGES; range += HR_BLOCK)
        if (counts[range]) hr_atomic_add_u32(&args->counts[range], counts[range]);
}
