/* What the arguments of every generated kernel start with. */
#pragma once

#include "kernels/launch_abi.h"

typedef struct {
    hr_launch_state launch;
    u64 *counters;   /* zero at launch, and read back after it */
    const u32 *rows; /* the chunk's rows to visit; NULL for those from `first` on */
    u32 first, count;
} hr_launch_head;

/* Stands in for arguments that are too large to pass by value. */
typedef struct {
    const void *address;
} hr_indirect_args;

typedef struct {
    void *values;
    u8 *valid;
} hr_output;
