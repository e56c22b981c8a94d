/* The phases of a fold's kernel: building the tree of a page, and reading frames from it. */
#pragma once

#include "kernels/window/folds.h"
#include "kernels/window/frames.h"

HR_FN hr_summary hr_load_summary(u32 kind, const u64 *array, u64 index) {
    hr_summary summary = hr_empty_summary(kind);
    HR_UNROLL
    for (u32 i = 0; i < HR_WORDS_OF_FOLD(kind); i++) summary.words[i] = array[index * HR_WORDS_OF_FOLD(kind) + i];
    return summary;
}

HR_FN void hr_store_summary(u32 kind, u64 *array, u64 index, hr_summary summary) {
    HR_UNROLL
    for (u32 i = 0; i < HR_WORDS_OF_FOLD(kind); i++) array[index * HR_WORDS_OF_FOLD(kind) + i] = summary.words[i];
}

HR_FN hr_summary hr_add_rows(u32 kind, const hr_fold_args *args, hr_summary summary, u32 first, u32 end) {
    for (u32 row = first; row < end; row++)
        summary =
            hr_join_summaries(kind, &args->options, summary, hr_row_summary(kind, &args->options, &args->page, row));
    return summary;
}

HR_FN hr_summary hr_add_items(u32 kind, const hr_fold_args *args, hr_summary summary, const u64 *items, u32 first,
                              u32 end) {
    for (u32 i = first; i < end; i++)
        summary = hr_join_summaries(kind, &args->options, summary, hr_load_summary(kind, items, i));
    return summary;
}

/* Adds the page's rows [first, end). */
HR_FN hr_summary hr_add_range(u32 kind, const hr_fold_args *args, hr_summary summary, u32 first, u32 end) {
    const hr_fold_tree *tree = &args->tree;
    u32 low = (first + HR_FOLD_FAN - 1) / HR_FOLD_FAN, high = end / HR_FOLD_FAN;
    bool climbs = low < high && tree->level_count;
    summary = hr_add_rows(kind, args, summary, first, climbs ? low * HR_FOLD_FAN : end);
    if (!climbs) return summary;
    hr_summary later = hr_empty_summary(kind);
    for (u32 level = 0; low < high; level++) {
        u32 base = tree->level_starts[level];
        if (low / HR_FOLD_FAN == (high - 1) / HR_FOLD_FAN) {
            summary = hr_add_items(kind, args, summary, tree->totals, base + low, base + high);
            break;
        }
        summary = hr_join_summaries(kind, &args->options, summary, hr_load_summary(kind, tree->suffixes, base + low));
        later = hr_join_summaries(kind, &args->options, hr_load_summary(kind, tree->prefixes, base + high - 1), later);
        low = low / HR_FOLD_FAN + 1;
        high = (high - 1) / HR_FOLD_FAN;
    }
    summary = hr_join_summaries(kind, &args->options, summary, later);
    return hr_add_rows(kind, args, summary, end / HR_FOLD_FAN * HR_FOLD_FAN, end);
}

HR_FN void hr_fold_leaves(u32 kind, const hr_fold_args *args) {
    for (i64 i = hr_grid_thread(); i < args->tree.level_starts[1]; i += hr_grid_size()) {
        u32 first = (u32)i * HR_FOLD_FAN;
        hr_store_summary(kind, args->tree.totals, (u64)i,
                         hr_add_rows(kind, args, hr_empty_summary(kind), first, first + HR_FOLD_FAN));
    }
}

HR_FN void hr_fold_level(u32 kind, const hr_fold_args *args) {
    const hr_fold_tree *tree = &args->tree;
    u32 base = tree->level_starts[args->level], level_end = tree->level_starts[args->level + 1];
    for (i64 fan = hr_grid_thread(); base + fan * HR_FOLD_FAN < level_end; fan += hr_grid_size()) {
        u32 first = base + (u32)fan * HR_FOLD_FAN;
        u32 end = level_end - first < HR_FOLD_FAN ? level_end : first + HR_FOLD_FAN;
        hr_summary prefix = hr_empty_summary(kind), suffix = prefix;
        for (u32 i = first, mirror = end - 1; i < end; i++, mirror--) {
            prefix = hr_join_summaries(kind, &args->options, prefix, hr_load_summary(kind, tree->totals, i));
            suffix = hr_join_summaries(kind, &args->options, hr_load_summary(kind, tree->totals, mirror), suffix);
            hr_store_summary(kind, tree->prefixes, i, prefix);
            hr_store_summary(kind, tree->suffixes, mirror, suffix);
        }
        if (args->level + 1 < tree->level_count && end - first == HR_FOLD_FAN)
            hr_store_summary(kind, tree->totals, level_end + (u64)fan, prefix);
    }
}

HR_FN void hr_store_result(u32 kind, const hr_fold_args *args, u32 row, hr_summary summary) {
    if (!args->values) {
        hr_store_summary(kind, args->carried, row, summary);
        return;
    }
    bool valid = hr_finish_summary(kind, &args->options, &summary);
    if (args->valid) args->valid[row] = valid;
    if (HR_FOLD_IS_WIDE(kind)) args->values[2 * (u64)row + 1] = valid ? summary.words[2] : 0;
    args->values[HR_FOLD_IS_WIDE(kind) ? 2 * (u64)row : row] = valid ? summary.words[1] : 0;
}

HR_FN hr_summary hr_earlier_pages(u32 kind, const hr_fold_args *args, u32 row, hr_positions frame) {
    hr_summary summary = args->resumes ? hr_load_summary(kind, args->carried, row) : hr_empty_summary(kind);
    bool spans_gap = args->gap.start < args->gap.end && frame.start < args->gap.start && frame.end > args->gap.end;
    return hr_add_items(kind, args, summary, args->page_totals, args->page_count, args->page_count + spans_gap);
}

HR_FN hr_summary hr_frame_summary(u32 kind, const hr_fold_args *args, u32 row, hr_positions frame) {
    i64 start = args->page.start, end = start + args->page.rows;
    return hr_add_range(kind, args, hr_earlier_pages(kind, args, row, frame),
                        (u32)(hr_position_within(frame.start, start, end) - start),
                        (u32)(hr_position_within(frame.end, start, end) - start));
}

HR_FN void hr_fold_frames(u32 kind, const hr_fold_args *args) {
    for (i64 row = hr_grid_thread(); row < args->frames.rows; row += hr_grid_size())
        hr_store_result(kind, args, (u32)row,
                        hr_frame_summary(kind, args, (u32)row, hr_frame_of(&args->frames, (u32)row)));
}

HR_FN hr_summary hr_summary_of_lane(u32 kind, hr_summary summary, u32 lane) {
    HR_UNROLL
    for (u32 i = 0; i < HR_WORDS_OF_FOLD(kind); i++) summary.words[i] = hr_shuffle_u64(summary.words[i], lane);
    return summary;
}

/* Joins each lane's summary to those of the `reach` lanes before it. */
HR_FN hr_summary hr_scan_lanes(u32 kind, const hr_fold_options *options, hr_summary own, i64 reach) {
    for (u32 distance = 1; distance < HR_WARP; distance *= 2) {
        hr_summary earlier = hr_summary_of_lane(kind, own, (hr_lane() - distance) % HR_WARP);
        if (distance <= reach && distance <= hr_lane()) own = hr_join_summaries(kind, options, earlier, own);
    }
    return own;
}

/* For frames from a partition's start to the row or the one before it, read in their own page. Each extends the last,
 * so the tree gives only the first of a stretch. */
HR_FN void hr_fold_scan(u32 kind, const hr_fold_args *args) {
    const hr_frames *frames = &args->frames;
    for (i64 first = hr_grid_thread() / HR_WARP * HR_SCAN_STRETCH; first < frames->rows;
         first += hr_grid_size() / HR_WARP * HR_SCAN_STRETCH) {
        hr_summary carried = hr_frame_summary(kind, args, (u32)first, hr_frame_of(frames, (u32)first));
        for (i64 at = first; at < first + HR_SCAN_STRETCH && at < frames->rows; at += HR_WARP) {
            i64 row = hr_position_within(at + hr_lane(), 0, frames->rows - 1), added = row + frames->last;
            i64 start = hr_run_of(&frames->partitions, frames->page_start, (u32)row).start - frames->page_start;
            hr_summary own = hr_empty_summary(kind);
            if (row > first && added >= start) own = hr_row_summary(kind, &args->options, &args->page, (u32)added);
            if (hr_lane() == 0 && (start < at || at == first))
                own = hr_join_summaries(kind, &args->options, carried, own);
            own = hr_scan_lanes(kind, &args->options, own, row - start);
            if (row == at + hr_lane()) hr_store_result(kind, args, (u32)row, own);
            carried = hr_summary_of_lane(kind, own, HR_WARP - 1);
        }
    }
}

HR_FN void hr_fold(u32 kind, const hr_fold_args *args) {
    if (args->phase == HR_FOLD_FRAMES) {
        hr_fold_frames(kind, args);
    } else if (args->phase == HR_FOLD_SCAN) {
        hr_fold_scan(kind, args);
    } else if (args->phase == HR_FOLD_LEAVES) {
        hr_fold_leaves(kind, args);
    } else if (args->phase == HR_FOLD_LEVEL) {
        hr_fold_level(kind, args);
    } else if (hr_grid_thread() == 0 && args->phase == HR_FOLD_PAGE) {
        hr_store_summary(kind, args->page_totals, args->page_index,
                         hr_add_range(kind, args, hr_empty_summary(kind), 0, args->page.rows));
    } else if (hr_grid_thread() == 0) {
        hr_store_summary(kind, args->page_totals, args->page_count,
                         hr_add_items(kind, args, hr_empty_summary(kind), args->page_totals, args->gap_first_page,
                                      args->page_index));
    }
}

HR_KERNEL(hr_fold_count, hr_fold_args) {
    hr_fold(HR_FOLD_COUNT, args);
}

HR_KERNEL(hr_fold_sum, hr_fold_args) {
    hr_fold(HR_FOLD_SUM, args);
}

HR_KERNEL(hr_fold_sum_float, hr_fold_args) {
    hr_fold(HR_FOLD_SUM_FLOAT, args);
}

HR_KERNEL(hr_fold_sum_wide, hr_fold_args) {
    hr_fold(HR_FOLD_SUM_WIDE, args);
}

HR_KERNEL(hr_fold_product, hr_fold_args) {
    hr_fold(HR_FOLD_PRODUCT, args);
}

HR_KERNEL(hr_fold_product_float, hr_fold_args) {
    hr_fold(HR_FOLD_PRODUCT_FLOAT, args);
}

HR_KERNEL(hr_fold_extreme, hr_fold_args) {
    hr_fold(HR_FOLD_EXTREME, args);
}

HR_KERNEL(hr_fold_extreme_wide, hr_fold_args) {
    hr_fold(HR_FOLD_EXTREME_WIDE, args);
}

HR_KERNEL(hr_fold_pick, hr_fold_args) {
    hr_fold(HR_FOLD_PICK, args);
}

HR_KERNEL(hr_fold_pick_wide, hr_fold_args) {
    hr_fold(HR_FOLD_PICK_WIDE, args);
}

HR_KERNEL(hr_fold_moments, hr_fold_args) {
    hr_fold(HR_FOLD_MOMENTS, args);
}

HR_KERNEL(hr_fold_comoments, hr_fold_args) {
    hr_fold(HR_FOLD_COMOMENTS, args);
}

HR_KERNEL(hr_fold_skew, hr_fold_args) {
    hr_fold(HR_FOLD_SKEW, args);
}

HR_KERNEL(hr_fold_kurtosis, hr_fold_args) {
    hr_fold(HR_FOLD_KURTOSIS, args);
}

HR_KERNEL(hr_fold_decayed_sum, hr_fold_args) {
    hr_fold(HR_FOLD_DECAYED_SUM, args);
}

HR_KERNEL(hr_fold_decayed_mean, hr_fold_args) {
    hr_fold(HR_FOLD_DECAYED_MEAN, args);
}

HR_KERNEL(hr_fold_decayed_moments, hr_fold_args) {
    hr_fold(HR_FOLD_DECAYED_MOMENTS, args);
}
