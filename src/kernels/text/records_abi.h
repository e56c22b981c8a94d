/* Finding the records in text. A thread takes a tile of it. */
#pragma once

#include "kernels/column_abi.h"

enum { HR_TEXT_TILE = 64 };
enum { HR_TEXT_HAS_OPEN_QUOTE = 1, HR_TEXT_IS_NOT_UTF8 = 2 };

typedef struct {
    const u8 *bytes; /* padded with zeros to whole tiles */
    i64 tiles;
    u32 line_end, quote;       /* a quote of zero is none */
    u32 *counts;               /* for each tile: of its quotes, or of its records' ends */
    const u64 *quotes_before;  /* NULL if there is no quote */
    const u64 *records_before; /* for each tile, and then in all */

    const u32 *part_ends; /* each follows a line end, which should end a record */
    i64 part_count;
    u32 *faults;

    u32 *ends; /* of the records, where their line ends are */
    i64 records;
    hr_view *views;
} hr_records_args;
