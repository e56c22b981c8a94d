#pragma once

#include "kernels/column_abi.h"

enum { HR_MAX_PARTITIONS = 64 };

typedef struct {
    hr_device_column hashes;
    u64 *partitions;
    u32 *rows, *counts;
    u64 round;
    u32 row_count, partition_count;
} hr_partition_args;
