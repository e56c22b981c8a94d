/* Sorting. exec/sort/rounds.c says how the kernels fit together. */
#pragma once

#include "kernels/types.h"

typedef enum { HR_SORT_UNSIGNED, HR_SORT_SIGNED, HR_SORT_FLOAT, HR_SORT_TEXT } hr_sort_kind;

/* A plain column that is a key. */
typedef struct {
    const void *values;
    const u8 *valid, *heap;
    u8 kind, width, descending, nulls_last;
} hr_sort_field;

typedef struct {
    const hr_sort_field *fields; /* on the device */
    u32 count;
} hr_sort_fields;

/* Merges every `ways` sorted runs into one. A NULL list of rows, here and below, stands for 0, 1, 2... */
typedef struct {
    hr_sort_fields keys;
    const u32 *rows;
    u32 *merged;
    i64 count, run_rows;
    u32 ways; /* a power of two */
} hr_merge_args;

/* A key as unsigned words that order as it does: the null flag, the value or a window on the text, the text's size. */
enum { HR_NULL_WORD, HR_FIRST_VALUE_WORD, HR_WINDOW_WORDS = 4, HR_SIZE_WORD = 5, HR_KEY_WORDS, HR_ROUND_KEYS = 4 };

/* The window of a group whose texts are all equal. */
#define HR_NO_WINDOW 0xFFFFFFFFu

/* Rows whose order is not settled, in groups that are in order among themselves. */
typedef struct {
    u32 *rows;
    u32 *positions; /* where in the final order each entry lies */
    u32 *groups;    /* NULL for one group */
    i64 count, group_count;
} hr_tied_rows;

/* Zero at first. */
typedef struct {
    u64 varying[HR_KEY_WORDS]; /* the bits that differ within some group */
    u64 high, low_inverted;    /* of the first value word, over the rows that are not null */
    u64 passes_window;         /* some text that matters goes on past its window */
} hr_key_survey;

typedef struct {
    hr_sort_fields keys; /* at most HR_ROUND_KEYS */
    hr_tied_rows tied;
    u32 *windows[HR_ROUND_KEYS]; /* for text: the first eight-byte word at which each group's rows differ */
    hr_key_survey *surveys;
} hr_sort_round_args;

/* The low `bits` bits of (word - low) >> shift. */
typedef struct {
    u64 low;
    u8 key, word, shift, bits;
} hr_key_bits;

/* A row's code is its group, followed by the pieces. */
typedef struct {
    hr_sort_round_args round;
    u64 *codes;
    u32 piece_count;
    hr_key_bits pieces[64];
} hr_sort_encode_args;

/* The largest tile that leaves registers for three blocks on a multiprocessor. */
enum { HR_RADIX_BITS = 8, HR_RADIX = 256, HR_RADIX_TILE = 2816 };

/* One pass. A block takes a range of the input, and `counts` and `starts` are laid out as [digit][range]. */
typedef struct {
    const u64 *codes;
    const u32 *rows;
    u64 *to_codes;
    u32 *to_rows;
    u32 *counts;
    const u64 *starts;
    u32 count, per_range, ranges, shift;
} hr_radix_args;

typedef struct {
    const u64 *codes; /* sorted */
    hr_tied_rows from, to;
    u8 *is_tied;
    u32 *starts_group;
    const u32 *picks;         /* the entries that are tied */
    const u64 *groups_before; /* the prefix sums of `starts_group` */
} hr_ties_args;

typedef struct {
    const u32 *rows, *positions;
    u32 *order;
    i64 count;
} hr_place_rows_args;

typedef struct {
    const u32 *rows;
    u32 *sample;
    i64 count, sample_count;
} hr_sample_rows_args;

/* Flags the rows that come before a bound: either the row *pivot of the same chunk, which is flagged too, or if that is
 * NULL the row `earlier_row` of an earlier chunk, which wins ties. */
typedef struct {
    hr_sort_fields keys, bound_keys;
    const u32 *pivot;
    u32 earlier_row;
    i64 count;
    u8 *flags;
} hr_flag_leading_args;

enum { HR_MAX_RANGES = HR_RADIX };

/* A row's code is its range: how many bounds come no later than it, by their keys and then their positions. */
typedef struct {
    hr_sort_fields keys, bound_keys;
    u32 bound_count;
    i64 first_position, count;
    u64 *codes;
    u32 *rows;   /* gets 0, 1, 2... */
    u32 *counts; /* for each range; zero at first */
    i64 bound_positions[HR_MAX_RANGES - 1];
} hr_find_ranges_args;
