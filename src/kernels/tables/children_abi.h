/* The arguments of the kernels that follow nested values to their children. */
#pragma once

#include "kernels/column_abi.h"

typedef struct {
    const hr_range *ranges;
    const u8 *valid;
    const u32 *picks; /* the rows to read, where HR_NO_ROW is a null; NULL for the first `rows` */
    i64 rows, total;
    u32 *counts, *listed;
    const u64 *sums; /* the children before each row */
    u32 first;       /* what is added to every range */
} hr_children_args;

typedef struct {
    const u32 *owners;
    hr_range *ranges; /* zeroed; one for each of `count` owners from `first` on. Any other is passed over. */
    i64 rows;
    u32 first, count;
    u32 are_in_order; /* otherwise an owner gets just one of its rows */
} hr_owners_args;
