/* From views to text that lies end to end, with offsets. A prefix sum of the sizes comes between the two kernels. */
#pragma once

#include "kernels/column_abi.h"

typedef struct {
    hr_device_column column; /* plain */
    i64 rows;
    u32 *sizes;
    u64 *offsets;
    u8 *validity; /* a bit per row; NULL if the column has no nulls */
    u8 *text;
} hr_packed_text_args;
