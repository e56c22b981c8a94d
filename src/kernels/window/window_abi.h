/* Window functions. docs/windows.md says how the kernels fit together.
 *
 * Rows lie in partition order, in one page or several. A row is numbered within its page, and a position over all. */
#pragma once

#include "kernels/tables/sort_abi.h"

enum { HR_ORDER_BREAKS, HR_LAYOUT_BREAKS, HR_BREAK_KINDS };

/* A sorted order, and a tour of its positions that keeps to one stretch of the input at a time. Taken as they lie, the
 * positions would cross the whole input once for each partition, and use a quarter of every sector that they fetch. */
typedef struct {
    const u32 *rows;  /* NULL for 0, 1, 2... */
    const u32 *tiles; /* the whole tiles of positions, by their first rows; NULL to take them as they lie */
    u32 count;
} hr_row_order;

enum { HR_TOUR_TILE = 32 };

typedef struct {
    hr_row_order order;
    u64 *codes;
    u32 *tiles;
    u32 shift;
} hr_tour_args;

/* Gathers a column, unless `width` is zero. */
typedef struct {
    hr_row_order order;
    u32 *inverse; /* optional: each row's position */
    const void *values;
    const u8 *valid;
    void *to_values;
    u8 *to_valid;
    u32 width;
} hr_arrange_args;

/* Compares each row with the one before it. Any of the outputs may be NULL. */
typedef struct {
    hr_sort_fields fields;   /* the partition's keys, then the order's */
    hr_sort_fields previous; /* likewise, of one row that comes first; or no fields */
    hr_row_order order;
    u32 key_count;
    u8 *starts_partition, *starts_peers;
    u32 *breaks; /* set if the order's keys descend anywhere; and if all the fields together do */
} hr_neighbours_args;

/* Stretches of rows with equal keys: partitions, or the peers within them. */
typedef struct {
    u32 *masks;  /* a bit for each row that starts one; NULL if there is only one */
    u64 *before; /* for each mask, the bits in those before it */
    u32 *starts;
    i64 first_start, last_end; /* positions, for the two that may reach into other pages */
    u32 count;
} hr_runs;

typedef struct {
    hr_runs runs;
    const u8 *flags;
    u32 *counts;
    u32 rows;
} hr_list_runs_args;

typedef enum { HR_SPAN_OF_ROWS, HR_SPAN_SEARCHED, HR_SPAN_TO_FIRST_PEER, HR_SPAN_TO_LAST_PEER } hr_span_kind;
typedef enum { HR_WHOLE_FRAME, HR_FIRST_ROW_ONLY, HR_LAST_ROW_ONLY } hr_frame_part;

typedef struct {
    i64 start, end;
} hr_positions;

/* What gives the frame of each row of a page. */
typedef struct {
    hr_runs partitions, peers;
    hr_positions *searched;
    i64 first, last, page_start;
    u32 rows;
    u8 kind, part, ends_at_row;
} hr_frames;

/* A plain column of 8 or 16 bytes a row. */
typedef struct {
    const u64 *values;
    const u8 *valid;
} hr_words;

enum { HR_SEARCH_OWN_PAGE, HR_SEARCH_EARLIER, HR_SEARCH_LATER, HR_SEARCH_STEPS };

/* Looks for the ends of range frames in one page. Past their own, only ends that lie on its near edge move. */
typedef struct {
    hr_frames frames;
    hr_words first_base, last_base, times;
    i64 times_start;
    u32 time_count, step;
    u32 *wanted; /* by step: whether some end may lie further on */
} hr_search_args;

typedef struct {
    hr_frames frames;
    const i64 *page_starts;
    u8 *marks; /* by page: whether a frame starts or ends there */
    u32 page_count;
} hr_mark_args;

typedef struct {
    hr_frames frames;
    i64 *lengths;
} hr_lengths_args;

typedef enum {
    HR_VISIT_QUANTILE,
    HR_VISIT_RANK,
    HR_WEIGHTED_SUM,
    HR_WEIGHTED_MEAN,
    HR_WEIGHTED_VAR,
    HR_WEIGHTED_MIN,
    HR_WEIGHTED_MAX
} hr_visit_kind;

/* A quantile or rank always runs over frames of up to so many rows. */
enum { HR_VISITED_FRAME_ROWS = 4096 };

/* For the functions that have no summary, and so visit every row of every frame. */
typedef struct {
    hr_frames frames;
    hr_words input;
    i64 input_start, min_count, longest;
    f64 fraction;
    const f64 *weights;
    f64 *values;
    u8 *valid;
    u32 *too_long;
    u8 kind, interpolation; /* the second as hr_interpolation */
    u8 is_float, is_unsigned;
} hr_visit_args;

/* Writes `first` + i. */
typedef struct {
    i64 *numbers;
    i64 first, count;
} hr_numbering_args;

typedef struct {
    const u64 *sums; /* of each row's copies */
    u32 *parents;
    i64 *copies;
    i64 first, count;
    u32 rows;
} hr_repeat_args;
