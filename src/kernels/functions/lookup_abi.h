/* A list of literals as one binary value: a u64 count, that many entries, and then the bytes of any text. */
#pragma once

#include "kernels/types.h"

/* A list for searching is sorted by `key`, and then by `rest` or by the text. */
typedef struct {
    u64 key;      /* a number's low word, a float's bits as an f64, or the first eight bytes of text */
    u64 rest;     /* a number's high word, or where its text starts in the list */
    u32 size;     /* of the text */
    i32 position; /* among the literals as they were given; -1 for a null */
} hr_list_entry;

/* When searching, every NaN has this key, and both zeros have the key zero. */
#define HR_NAN_KEY 0x7FF8000000000000ull
