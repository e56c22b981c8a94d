/* Compressing pages. A page is cut into pieces that refer to nothing outside themselves, and a block of threads takes
 * each: it finds matches (matches.h), and writes them as a zstd block (zstd_block.h) or as Snappy's tags (tags.h). The
 * host puts a page's header before its pieces. */
#pragma once

#include "kernels/types.h"

enum {
    HR_PIECE_BYTES = 128 << 10,
    HR_PIECE_SLACK = 32, /* by which an output may be longer than its input */
    HR_LEAST_MATCH = 4,
    HR_WORK_PER_BYTE = 6 /* scratch space for each byte of the longest piece */
};

typedef struct {
    const u8 *input;
    u8 *output; /* aligned to 8 */
    u32 size;
    u16 stride;  /* the usual size of its values */
    u16 is_last; /* of its page */
} hr_piece;

typedef struct {
    const hr_piece *pieces;
    u32 *sizes; /* of the outputs */
    u8 *work;
    u32 count;
    u32 longest; /* rounded up to a multiple of 16 */
} hr_compress_args;
