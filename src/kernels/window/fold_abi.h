/* Folding the rows of frames. A fold is any associative summary: it needs no inverse, so a NaN or a huge value leaves
 * no trace once it is out of the frame. */
#pragma once

#include "kernels/window/window_abi.h"

typedef enum {
    HR_FOLD_COUNT,
    HR_FOLD_SUM,
    HR_FOLD_SUM_FLOAT,
    HR_FOLD_SUM_WIDE,
    HR_FOLD_PRODUCT,
    HR_FOLD_PRODUCT_FLOAT,
    HR_FOLD_EXTREME,
    HR_FOLD_EXTREME_WIDE,
    HR_FOLD_PICK,
    HR_FOLD_PICK_WIDE,
    HR_FOLD_MOMENTS,
    HR_FOLD_COMOMENTS,
    HR_FOLD_SKEW,
    HR_FOLD_KURTOSIS,
    HR_FOLD_DECAYED_SUM,
    HR_FOLD_DECAYED_MEAN,
    HR_FOLD_DECAYED_MOMENTS
} hr_fold_kind;

enum { HR_FOLD_FAN = 8, HR_FOLD_LEVELS = 11, HR_FOLD_WORDS = 6 };

/* The rows that one warp scans. */
enum { HR_SCAN_STRETCH = 1024 };

#define HR_FOLD_IS_WIDE(kind)                                                                                          \
    ((kind) == HR_FOLD_SUM_WIDE || (kind) == HR_FOLD_EXTREME_WIDE || (kind) == HR_FOLD_PICK_WIDE)

/* The words that a summary takes in memory. The first counts the values. */
#define HR_WORDS_OF_FOLD(kind)                                                                                         \
    ((kind) == HR_FOLD_COUNT                                                                        ? 1                \
     : (kind) == HR_FOLD_MOMENTS || (kind) == HR_FOLD_DECAYED_SUM || (kind) == HR_FOLD_DECAYED_MEAN ? 4                \
     : (kind) > HR_FOLD_MOMENTS || (kind) == HR_FOLD_PRODUCT_FLOAT                                  ? 6                \
     : (kind) == HR_FOLD_SUM_FLOAT || HR_FOLD_IS_WIDE(kind)                                         ? 3                \
                                                                                                    : 2)

typedef struct {
    i64 min_count;
    f64 alpha, half_life;
    u32 ddof;
    u8 takes_first; /* the least, or the earliest */
    u8 is_float, is_unsigned, keeps_nans, skips_nulls, adjusts, divides;
    u8 of_positions; /* it picks each row's clock, or with no clock its position */
} hr_fold_options;

/* The page that is read. */
typedef struct {
    hr_words input, other;
    hr_words earlier; /* the clock of the last value before each row */
    i64 start;
    u32 rows;
} hr_fold_page;

/* An item of level 0 sums up HR_FOLD_FAN rows, and one of a higher level as many items. Prefixes and suffixes run
 * within those fans, so a frame takes at most two items from each level but its highest. */
typedef struct {
    u64 *totals, *prefixes, *suffixes;
    u32 level_starts[HR_FOLD_LEVELS + 1];
    u32 level_count;
} hr_fold_tree;

typedef enum { HR_FOLD_LEAVES, HR_FOLD_LEVEL, HR_FOLD_FRAMES, HR_FOLD_SCAN, HR_FOLD_PAGE, HR_FOLD_GAP } hr_fold_phase;

typedef struct {
    hr_fold_options options;
    hr_fold_page page;
    hr_fold_tree tree;
    hr_frames frames;
    u32 phase, level;

    /* With several pages, a frame's summary grows in `carried`, page by page. Pages that no frame starts or ends in
     * make a gap, which has one summary, after those of all the pages. */
    u64 *carried, *page_totals;
    hr_positions gap;
    u32 page_index, gap_first_page, page_count, resumes;

    u64 *values; /* NULL until the last page */
    u8 *valid;
} hr_fold_args;
