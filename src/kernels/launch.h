/* Where an operation puts the text that it computes. */
#pragma once

#include "kernels/launch_abi.h"

/* NULL when scratch space has run out. The caller then gives empty text, and the host discards the launch. */
HR_FN u8 *hr_scratch(const hr_launch_state *launch, u32 size) {
    u64 start = hr_atomic_add_u64(launch->scratch_used, size);
    return start + size <= launch->scratch_capacity ? launch->scratch + start : 0;
}
