/* What a kernel that runs on the CPU shares with the backend. */
#pragma once

#include "kernels/types.h"

enum { HR_WARP_MODE_BLOCK = 128, HR_WARP_MODE_LANES = 32 };

/* Why a thread hands control to warp mode's scheduler. */
typedef enum {
    HR_AT_BARRIER,
    HR_AT_WARP_BARRIER,
    HR_AT_BALLOT,
    HR_AT_MATCH,
    HR_AT_SHUFFLE,
    HR_AT_PAUSE,
    HR_AT_ATOMIC,
    HR_AT_MISALIGNED, /* this and the rest are faults */
    HR_AT_OUT_OF_BOUNDS,
    HR_AT_WIDE_SHIFT,
    HR_AT_OVERFLOW
} hr_stop_reason;

typedef struct hr_host_launch {
    const void *args;
    u32 blocks;

    /* Warp mode only. `line` is of the kernel's linked text. */
    u32 block, thread;
    u32 atomics_until_stop;
    u64 (*stop)(struct hr_host_launch *launch, hr_stop_reason reason, u32 line, u64 value, u32 lane);
} hr_host_launch;

/* Where warp mode keeps a kernel's shared variables. */
typedef struct {
    u8 *start, *end;
} hr_host_shared;
