/* Turning one leaf of a column into pages. An *entry* has levels, and a *value* is an entry that is not null. */
#pragma once

#include "kernels/column_abi.h"

/* Entries on their way down from a column to its leaf. */
typedef struct {
    u32 *rows; /* in the column at this depth, or HR_NO_ROW; NULL at the top, where each entry is its own row */
    u8 *definitions, *repetitions;
    u32 count;
} hr_entries;

typedef struct {
    hr_entries from, to;
    const u8 *valid;
    const hr_range *ranges;
    u32 *counts; /* of the entries that each makes in a list, or at the leaf of its values */
    const u64 *sums;
    u64 *has_forbidden_null;
    u32 is_optional, is_list, is_leaf, repetition;
} hr_descent_args;

typedef enum { HR_AS_BITS, HR_AS_SIGNED, HR_AS_UNSIGNED, HR_AS_FLOAT, HR_AS_BIG_ENDIAN, HR_AS_TEXT } hr_stored_as;

typedef struct {
    const u8 *cells, *heap;
    const u32 *rows; /* NULL for all */
    u32 count, stored_as, width, stored_width;
} hr_leaf_values;

typedef struct {
    const u64 *from, *sums;
    u64 *to;
    u32 count;
} hr_marks_args;

/* So many blocks share each row group or page. */
enum { HR_BLOCKS_PER_STRETCH = 16 };

typedef struct {
    u8 *output;
    u32 first, count;
} hr_plain_stretch;

typedef struct {
    hr_leaf_values values;
    u32 *sizes;
    const u64 *sums; /* of the sizes, for text */
    const hr_plain_stretch *stretches;
    u32 stretch_count;
} hr_plain_args;

/* Levels or codes, to be written as runs and packed bits. */
typedef struct {
    const void *numbers; /* NULL if they all equal `constant` */
    u8 *output;          /* NULL while they are only measured */
    u32 count, number_width, constant, bits;
    u32 prefix; /* what comes first: the size in 4 bytes, or the bits in 1 */
    u32 size;   /* with the prefix; measuring gives it */
} hr_hybrid_stretch;

typedef struct {
    hr_hybrid_stretch *stretches;
    u32 count;
} hr_hybrid_args;

enum { HR_LONGEST_BOUND = 124 };

/* As a page has it, but with no size before a text. */
typedef struct {
    u32 size;
    u8 bytes[HR_LONGEST_BOUND];
} hr_stored_bound;

/* What is learnt of the values of one row group. */
typedef struct {
    u64 distinct_bytes;
    u32 first, count;
    u32 most_distinct, distinct; /* counting stops past the most */
    u32 least, greatest;         /* the numbers of those values, which start at `first` */
    u32 is_unbounded, has_dictionary;
    hr_stored_bound bounds[2];
} hr_group_study;

typedef struct {
    hr_leaf_values values;
    hr_group_study *groups;
    u32 group_count;
    u32 *slots; /* each group's hash table lies where its values do, and holds the first value of each kind */
    u32 *codes; /* for each value: its slot, and in the end its code */
    u32 *is_first;
    const u64 *firsts_before;
    u32 *dictionary; /* the rows of the first values */
} hr_study_values_args;
