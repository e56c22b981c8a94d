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
    if (HR_WORDS_OF_FOLD(kind) == 3) args->values[2 * (u64)row + 1] = valid ? summary.words[2] : 0;
    args->values[HR_WORDS_OF_FOLD(kind) == 3 ? 2 * (u64)row : row] = valid ? summary.words[1] : 0;
}

HR_FN hr_summary hr_earlier_pages(u32 kind, const hr_fold_args *args, u32 row, hr_positions frame) {
    hr_summary summary = args->resumes ? hr_load_summary(kind, args->carried, row) : hr_empty_summary(kind);
    bool spans_gap = args->gap.start < args->gap.end && frame.start < args->gap.start && frame.end > args->gap.end;
    return hr_add_items(kind, args, summary, args->page_totals, args->page_count, args->page_count + spans_gap);
}

HR_FN void hr_fold_frames(u32 kind, const hr_fold_args *args) {
    i64 start = args->page.start, end = start + args->page.rows;
    for (i64 run = hr_grid_thread() * args->run; run < args->frames.rows; run += hr_grid_size() * args->run) {
        hr_summary summary = hr_empty_summary(kind);
        hr_positions done = {-1, -1};
        for (u32 row = (u32)run; row < run + args->run && row < args->frames.rows; row++) {
            hr_positions frame = hr_frame_of(&args->frames, row);
            bool extends = frame.start == done.start && frame.end >= done.end && !args->resumes;
            if (!extends) summary = hr_earlier_pages(kind, args, row, frame);
            u32 first = (u32)(hr_position_within(extends ? done.end : frame.start, start, end) - start);
            summary =
                hr_add_range(kind, args, summary, first, (u32)(hr_position_within(frame.end, start, end) - start));
            hr_store_result(kind, args, row, summary);
            done = frame;
        }
    }
}

HR_FN void hr_fold(u32 kind, const hr_fold_args *args) {
    if (args->phase == HR_FOLD_FRAMES) {
        hr_fold_frames(kind, args);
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
