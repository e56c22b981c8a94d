/* The CPU target: blocks of one thread, one after another. */
#pragma once

#include "kernels/prelude/host_abi.h"

#define HR_BLOCK 1
#define HR_WARP 1
#define HR_SHARED static __thread

/* Aligned because LeakSanitizer misreads thread storage that starts 16 bytes into a page. */
static __thread struct __attribute__((aligned(64))) { u32 block, blocks; } hr_cpu_position;

#define HR_RUN_BODY(body, launch)                                                                                      \
    hr_cpu_position.blocks = (launch)->blocks;                                                                         \
    for (hr_cpu_position.block = 0; hr_cpu_position.block < hr_cpu_position.blocks; hr_cpu_position.block++) body

#define hr_thread() 0u
#define hr_block() ((u32)hr_cpu_position.block)
#define hr_blocks() ((u32)hr_cpu_position.blocks)
#define hr_barrier() ((void)0)
#define hr_warp_barrier() ((void)0)
#define hr_pause() ((void)0)
#define hr_before_atomic() ((void)0)
#define hr_ballot(passed) ((passed) ? 1u : 0u)
#define hr_match_u32(value) ((void)(value), 1u)
#define hr_read_lane(value, lane) ((void)(lane), (value))
