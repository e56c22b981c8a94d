/* A join's index, and the arguments of the kernels that build it and list its matches.
 *
 * Each row has a 64-bit code: its key's rank where one number holds the key exactly, and otherwise a hash of its keys.
 * The index leads from a key to one row that has it, the key's representative. */
#pragma once

#include "kernels/column_abi.h"

typedef struct {
    u64 low, high; /* no code lies outside; an empty index has low > high */

    /* Dense codes: a bit for each from `low`. A set bit's rank among the set bits is a perfect hash, at two bits a
     * code, which keeps most such indexes in the GPU's cache. */
    u64 *bits;
    u64 *ranks; /* the set bits before each word */
    u32 *rows;  /* by rank */

    /* Other codes: open addressing. A slot is a hash's upper half and a row, or all ones. */
    u64 *slots;
    u64 mask;
    const u64 *codes;
} hr_join_index;

typedef struct {
    hr_device_column column;
    u64 width; /* 0 for text */
} hr_join_key;

typedef struct {
    u64 inverted_low, high, duplicates;
    u64 strays; /* not zero if some code lies outside the index's bounds */
} hr_join_totals;

typedef struct {
    hr_join_index index;
    const u8 *valid;         /* of the codes; a row with a null one matches nothing */
    const hr_join_key *keys; /* to compare, where codes are hashes */
    hr_join_totals *totals;
    u32 *counts; /* of each word's set bits, or of each representative's rows */
    u32 *representatives, *places, *members;
    const u64 *starts;
    u32 key_count, row_count;
} hr_join_build_args;

typedef struct {
    const u32 *matches; /* each probing row's representative; NULL in a cross join */
    const u8 *valid;    /* of the matches */
    const u64 *starts;  /* where each representative's members start; NULL if it is the only one */
    const u32 *members;
    u8 *matched; /* by representative; optional */
    u32 *counts; /* pairs for each probing row; optional */
    const u64 *sums;
    u32 *probe_rows, *build_rows;
    u64 first_pair;
    u32 pair_count, row_count, build_row_count;
} hr_join_pair_args;

typedef struct {
    const u32 *representatives;
    const u8 *matched;
    u8 *flags;
    u32 row_count, want_matched;
} hr_join_leftover_args;

typedef struct {
    const u32 *rows; /* NULL for those from `first` on */
    u32 *probe_rows, *build_rows;
    u32 first, count;
} hr_join_lone_args;
