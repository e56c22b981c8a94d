/* The arguments of the kernels that turn a nested column's levels into lists and structs. */
#pragma once

#include "kernels/column_abi.h"

typedef struct {
    const u32 *entries; /* NULL if each slot is the entry of its own number */
    i64 count;
} hr_slots;

typedef struct {
    const u8 *repetitions, *definitions; /* by entry; the first is NULL where there are no lists */
    i64 entries;
    u64 *failure;
    u32 extent;
    u32 repetition, definition; /* the most that a slot has, and the least; or the least where a group is not null */
    u8 *flags, *valid;
    hr_slots own, inner;
    hr_range *ranges;
} hr_slots_args;
