/* The right side of an as-of join, sorted by its keys and then its value. */
#pragma once

#include "kernels/tables/sort_abi.h"

typedef struct {
    u64 row_count, group_count, slot_mask, bound_count;
} hr_asof_sizes;

/* Lists the `picks` of an order, as positions and as rows. NULL stands for 0, 1, 2... in either. */
typedef struct {
    const u32 *picks, *order;
    u32 *starts, *rows;
    i64 count;
} hr_group_starts_args;

/* A slot holds a group's number plus one, and is zero at first. */
typedef struct {
    hr_sort_fields keys;
    u32 *slots;
    u32 slot_mask, group_count;
} hr_asof_slots_args;

typedef struct {
    u32 *sample;
    u32 row_count, count;
} hr_asof_sample_args;

/* guide[bound][group] is the group's first row whose value is not below the bound. */
typedef struct {
    hr_sort_fields values, bounds;
    const u32 *starts;
    u32 *guide;
    u32 row_count, group_count, bound_count;
} hr_asof_guide_args;
