/* A list of literals as one binary value: a header, the entries in the order given, a hash table of their positions if
 * the list is for searching, and then the bytes of any text. */
#pragma once

#include "kernels/types.h"

typedef struct {
    u32 count;
    u32 slot_bits; /* there are 2^slot_bits slots, each an i32 that is -1 if it is empty */
} hr_list_header;

typedef struct {
    u64 key;  /* a number's low word, a float's bits as an f64, or the hash of text */
    u64 rest; /* a number's high word, or where its text starts in the list */
    u32 size; /* of the text */
    u32 is_null;
} hr_list_entry;

/* When searching, every NaN has this key, and both zeros have the key zero. */
#define HR_NAN_KEY 0x7FF8000000000000ull

/* Text is hashed from its size, a word at a time. A key's first slot is the top bits of its mix with zero. */
#define HR_LIST_MIX(hash, word) (((hash) ^ (hash) >> 32 ^ (word)) * 0x9E3779B97F4A7C15ull)
