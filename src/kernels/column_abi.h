/* How a column lies in device memory. */
#pragma once

#include "kernels/types.h"

/* An Arrow string view. Up to HR_INLINE_BYTES start at `prefix`, padded with zeros. Longer text lies in the column's
 * heap at (segment << HR_SEGMENT_BITS) + offset, and `prefix` repeats its start; a heap is exported as overlapping
 * segments, so views need no rewriting. */
typedef struct __attribute__((aligned(16))) {
    u32 size, prefix, segment, offset;
} hr_view;

enum { HR_INLINE_BYTES = 12, HR_SEGMENT_BITS = 30 };

/* A list's items, or the one row of a struct's fields, among its column's children: where they start, and above that
 * where they end. */
typedef u64 hr_range;
#define HR_RANGE(start, end) ((u64)(start) | (u64)(end) << 32)

typedef enum {
    HR_PLAIN,      /* values[row] */
    HR_DICTIONARY, /* values[code], for any type */
    HR_OFFSET      /* base + code, for types held as whole numbers */
} hr_encoding;

/* A null row holds a value, a view or a code that is safe to read but means nothing. */
typedef struct {
    const void *values;
    const u8 *valid; /* a byte per row, 0 or 1; NULL when no row is null */
    const u8 *heap;
    const u32 *codes; /* the whole words that hold them */
    i64 base;
    u32 encoding;
    u32 code_bits, code_mask; /* 8, 16 or 32 bits; with none, every code is zero and `codes` is unused */
    u32 word_shift;           /* a word holds 1 << word_shift codes */
    u32 first_code;           /* the first row's place in its word */
} hr_device_column;

/* A row id that stands for a row of nulls. */
#define HR_NO_ROW 0xFFFFFFFFu
