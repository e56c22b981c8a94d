/* Functions that visit every row of every frame. Neighbouring threads read neighbouring rows. */
#pragma once

#include "kernels/functions/float.h"
#include "kernels/window/quantile.h"

HR_FN u64 hr_visited_rank(const hr_visit_args *args, u32 row) {
    u64 bits = args->input.values[row];
    return args->is_float ? hr_rank_f64(hr_f64_of_bits(bits)) : args->is_unsigned ? bits : bits ^ 1ull << 63;
}

/* The cases follow hr_interpolation. */
HR_FN f64 hr_rank_in_frame(const hr_visit_args *args, u32 first, u32 end, u32 own) {
    u64 own_rank = hr_visited_rank(args, own);
    u32 lowest = 1, highest = 0;
    for (u32 row = first; row < end; row++) {
        if (!hr_is_valid(args->input.valid, row)) continue;
        u64 rank = hr_visited_rank(args, row);
        lowest += rank < own_rank;
        highest += rank <= own_rank;
    }
    return args->interpolation == 1 ? lowest : args->interpolation == 2 ? highest : ((f64)lowest + highest) / 2;
}

/* `weights` starts with that of the row `first`. The variance takes a second pass, around the mean. */
HR_FN f64 hr_weigh_frame(const hr_visit_args *args, u32 first, u32 end, const f64 *weights) {
    f64 sum = 0, total = 0, extreme = 0, squares = 0, previous = 0;
    bool is_first = true, is_flat = true;
    for (u32 row = first; row < end; row++) {
        if (!hr_is_valid(args->input.valid, row)) continue;
        f64 value = hr_f64_of_bits(args->input.values[row]), term = value * weights[row - first];
        is_flat = is_flat && (is_first || value == previous);
        previous = value;
        sum += term;
        total += weights[row - first];
        if (is_first || term != term || (args->kind == HR_WEIGHTED_MIN ? term < extreme : term > extreme))
            extreme = term;
        is_first = false;
    }
    if (args->kind >= HR_WEIGHTED_MIN) return extreme;
    if (args->kind == HR_WEIGHTED_SUM) return sum;
    f64 mean = is_flat && hr_is_finite(sum / total) ? previous : sum / total;
    if (args->kind == HR_WEIGHTED_MEAN) return mean;
    for (u32 row = first; row < end; row++) {
        f64 distance = hr_f64_of_bits(args->input.values[row]) - mean;
        if (hr_is_valid(args->input.valid, row)) squares += distance * distance * weights[row - first];
    }
    return squares / total;
}

HR_FN u32 hr_count_valid(const u8 *valid, u32 first, u32 end) {
    u32 count = end - first;
    for (u32 row = first; valid && row < end; row++) count -= !valid[row];
    return count;
}

HR_KERNEL(hr_window_visit, hr_visit_args) {
    for (i64 row = hr_grid_thread(); row < args->frames.rows; row += hr_grid_size()) {
        hr_positions frame = hr_frame_of(&args->frames, (u32)row);
        if (frame.end - frame.start > args->longest) hr_atomic_or_u32(args->too_long, 1);
        if (hr_load_relaxed_u32(args->too_long)) break;
        i64 position = args->frames.page_start + row;
        u32 first = (u32)(frame.start - args->input_start), end = first + (u32)(frame.end - frame.start);
        u32 own = (u32)(position - args->input_start), count = hr_count_valid(args->input.valid, first, end);
        bool valid = count >= args->min_count;
        f64 value = 0;
        if (args->kind == HR_VISIT_RANK) {
            valid = valid && frame.start <= position && position < frame.end && hr_is_valid(args->input.valid, own);
            if (valid) value = hr_rank_in_frame(args, first, end, own);
        } else if (valid && args->kind == HR_VISIT_QUANTILE) {
            value = hr_frame_quantile(args, first, end, count);
        } else if (valid) {
            value = hr_weigh_frame(args, first, end, args->weights + (frame.start - position - args->frames.first));
        }
        args->valid[row] = valid;
        args->values[row] = value;
    }
}
