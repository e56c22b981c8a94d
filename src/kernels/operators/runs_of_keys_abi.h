/* Arguments of the kernels that make one value of each run of rows. */
#pragma once

#include "kernels/column_abi.h"

enum { HR_RUN_PIECE_BYTES = 32 };

typedef struct {
    hr_device_column parts;
    i64 rows, runs;
    u32 *sizes;
    const u64 *sums;   /* the bytes before each row */
    const u32 *starts; /* each run's first row; NULL if that is its number */
    u8 *heap;
    hr_view *joined;
    hr_range *lists;
} hr_runs_args;
