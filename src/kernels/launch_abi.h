/* What scalar functions share with the host during one launch of a generated kernel. */
#pragma once

#include "kernels/types.h"

typedef struct {
    u8 *scratch; /* for computed text */
    u64 scratch_capacity;
    u64 *scratch_used; /* may pass the capacity: the host then runs the launch again with more */
    u64 *failure;      /* the greatest failure code so far; zero for none */
} hr_launch_state;
