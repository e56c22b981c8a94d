/* Quantiles of frames. A thread halves the range of its frame's values until one is left, which takes no memory. */
#pragma once

#include "kernels/window/frames.h"

/* The values on both sides of a pivot, as ranks. */
typedef struct {
    u64 greatest_below, least_above; /* the pivot itself counts as below */
    u32 below;
} hr_split;

HR_FN hr_split hr_split_frame(hr_words input, u32 first, u32 end, u64 pivot) {
    hr_split split = {0, ~0ull, 0};
    for (u32 row = first; row < end; row++) {
        if (!hr_is_valid(input.valid, row)) continue;
        u64 rank = hr_rank_f64(hr_f64_of_bits(input.values[row]));
        split.below += rank <= pivot;
        if (rank <= pivot && rank > split.greatest_below) split.greatest_below = rank;
        if (rank > pivot && rank < split.least_above) split.least_above = rank;
    }
    return split;
}

HR_FN f64 hr_f64_of_rank(u64 rank) {
    return hr_f64_of_bits(rank >> 63 ? rank ^ 1ull << 63 : ~rank);
}

/* Where among the sorted values the quantile lies. The cases follow hr_interpolation. */
HR_FN f64 hr_quantile_place(const hr_visit_args *args, u32 count) {
    f64 place = (count - 1) * args->fraction;
    if (args->interpolation == 0) return round(place);
    if (args->interpolation == 1) return floor(place);
    if (args->interpolation == 2) return ceil(place);
    return args->interpolation == 5 ? fmax(ceil(count * args->fraction) - 1, 0.0) : place;
}

HR_FN f64 hr_frame_quantile(const hr_visit_args *args, u32 first, u32 end, u32 count) {
    f64 place = hr_quantile_place(args, count);
    u32 index = (u32)place;
    u64 low = hr_split_frame(args->input, first, end, 0).least_above;
    u64 high = hr_split_frame(args->input, first, end, ~0ull).greatest_below;
    while (low < high) {
        hr_split split = hr_split_frame(args->input, first, end, low + (high - low) / 2);
        if (split.below > index)
            high = split.greatest_below;
        else
            low = split.least_above;
    }
    f64 lower = hr_f64_of_rank(low);
    if (place == index) return lower;
    hr_split split = hr_split_frame(args->input, first, end, low);
    f64 upper = split.below > index + 1 ? lower : hr_f64_of_rank(split.least_above);
    return args->interpolation == 3 ? (lower + upper) / 2 : (place - index) * (upper - lower) + lower;
}
