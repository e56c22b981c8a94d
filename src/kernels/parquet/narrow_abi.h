/* Making a decoded column narrow: one kernel studies it, and the next writes its codes. */
#pragma once

#include "kernels/column_abi.h"

/* Whole numbers are compared as unsigned keys, in which a signed number has this bit flipped. */
#define HR_SIGN_OF_KEY (1ull << 63)

/* Starts as zeros. */
typedef struct {
    u64 inverted_least, greatest; /* keys */
    u64 nulls;
    u64 text_bytes, text_bytes_placed; /* of the distinct values that are too long to inline */
    u32 distinct;                      /* past `most_distinct`, counting stops */
} hr_column_tally;

typedef struct {
    u32 holder; /* one more than the index of a value; zero if the slot is empty */
    u32 code;
} hr_distinct_slot;

typedef struct {
    hr_device_column column; /* plain, or text with a dictionary */
    hr_column_tally *tally;
    hr_distinct_slot *slots; /* NULL for whole numbers, which get offsets instead of a dictionary */
    u32 rows, value_count, width, is_signed, is_text;
    u32 slot_count, most_distinct;

    /* For the second kernel. */
    u32 code_width;
    void *codes, *dictionary;
    u8 *heap;
    i64 base;
} hr_narrow_args;
