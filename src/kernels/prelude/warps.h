/* Warp mode: the GPU's shape on the CPU. Each thread is a coroutine that stops wherever threads meet. */
#pragma once

#include "kernels/prelude/host_abi.h"

#define HR_BLOCK 128
#define HR_WARP 32
#define HR_SHARED static __attribute__((section("hr_shared")))

_Static_assert(HR_BLOCK == HR_WARP_MODE_BLOCK && HR_WARP == HR_WARP_MODE_LANES, "the scheduler has this shape");

/* The system's linker marks the ends of the section, which this variable keeps from being absent. */
HR_SHARED __attribute__((used)) u8 hr_shared_anchor;
extern __attribute__((visibility("hidden"))) u8 __start_hr_shared[], __stop_hr_shared[];
__attribute__((visibility("default"))) hr_host_shared hr_shared_bounds = {__start_hr_shared, __stop_hr_shared};

static hr_host_launch *hr_running;

#define HR_RUN_BODY(body, launch)                                                                                      \
    hr_running = (launch);                                                                                             \
    body

#define HR_STOP(reason, value, lane) hr_running->stop(hr_running, reason, __LINE__, value, lane)
#define hr_thread() ((u32)hr_running->thread)
#define hr_block() ((u32)hr_running->block)
#define hr_blocks() ((u32)hr_running->blocks)
#define hr_barrier() ((void)HR_STOP(HR_AT_BARRIER, 0, 0))
#define hr_warp_barrier() ((void)HR_STOP(HR_AT_WARP_BARRIER, 0, 0))
#define hr_pause() ((void)HR_STOP(HR_AT_PAUSE, 0, 0))
#define hr_before_atomic() (--hr_running->atomics_until_stop ? (void)0 : (void)HR_STOP(HR_AT_ATOMIC, 0, 0))
#define hr_ballot(passed) ((u32)HR_STOP(HR_AT_BALLOT, (passed) ? 1 : 0, 0))
#define hr_match_u32(value) ((u32)HR_STOP(HR_AT_MATCH, (u32)(value), 0))
#define hr_read_lane(value, lane) HR_STOP(HR_AT_SHUFFLE, value, lane)

/* The compiler calls these where its checks fail, with the place first among the details. */
typedef struct {
    const char *file;
    u32 line;
} hr_check_place;

#define HR_CHECK_HANDLER(name, reason, ...)                                                                            \
    void name(void *place, __VA_ARGS__) {                                                                              \
        hr_running->stop(hr_running, reason, ((hr_check_place *)place)->line, 0, 0);                                   \
    }
HR_CHECK_HANDLER(__ubsan_handle_type_mismatch_v1, HR_AT_MISALIGNED, void *address)
HR_CHECK_HANDLER(__ubsan_handle_out_of_bounds, HR_AT_OUT_OF_BOUNDS, void *index)
HR_CHECK_HANDLER(__ubsan_handle_shift_out_of_bounds, HR_AT_WIDE_SHIFT, void *value, void *distance)
HR_CHECK_HANDLER(__ubsan_handle_add_overflow, HR_AT_OVERFLOW, void *left, void *right)
HR_CHECK_HANDLER(__ubsan_handle_sub_overflow, HR_AT_OVERFLOW, void *left, void *right)
HR_CHECK_HANDLER(__ubsan_handle_mul_overflow, HR_AT_OVERFLOW, void *left, void *right)
HR_CHECK_HANDLER(__ubsan_handle_divrem_overflow, HR_AT_OVERFLOW, void *left, void *right)
HR_CHECK_HANDLER(__ubsan_handle_negate_overflow, HR_AT_OVERFLOW, void *value)
HR_CHECK_HANDLER(__ubsan_handle_float_cast_overflow, HR_AT_OVERFLOW, void *value)
