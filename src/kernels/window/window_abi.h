/* Window functions. docs/windows.md says how the kernels fit together.
 *
 * Rows lie in partition order, in one page or several. A row is numbered within its page, and a position over all. */
#pragma once

#include "kernels/tables/sort_abi.h"

enum { HR_ORDER_BREAKS, HR_LAYOUT_BREAKS, HR_BREAK_KINDS };

/* Compares each row with the one before it. Any of the outputs may be NULL. */
typedef struct {
    hr_sort_fields fields;   /* the partition's keys, then the order's */
    hr_sort_fields previous; /* likewise, of one row that comes first; or no fields */
    const u32 *rows;         /* NULL for 0, 1, 2... */
    u32 key_count, count;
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

typedef struct {
    hr_frames frames;
    hr_words input;
    i64 input_start, min_count, longest;
    f64 fraction;
    f64 *values;
    u8 *valid;
    u32 *too_long;
    u32 interpolation; /* as hr_interpolation */
} hr_quantile_args;

/* Writes `first` + i, or the inverse of a permutation. */
typedef struct {
    const u32 *order;
    u32 *inverse;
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

/* Lists the `picks` of an order, as positions and as rows. NULL stands for 0, 1, 2... in either. */
typedef struct {
    const u32 *picks, *order;
    u32 *starts, *rows;
    i64 count;
} hr_group_starts_args;
