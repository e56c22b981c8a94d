/* The GPU target. */
#pragma once

#include "kernels/types.h"

#define HR_BLOCK 256
#define HR_WARP 32
#define HR_ALL_LANES 0xFFFFFFFFu

#ifndef NULL
#define NULL 0
#endif

#define HR_FN static __device__ __forceinline__
#define HR_SLOW_FN static __device__ __noinline__
#define HR_TABLE static __device__ const
#define HR_SHARED __shared__
#define HR_UNROLL _Pragma("unroll")
#define HR_NO_UNROLL _Pragma("unroll 1")

/* A grid constant can be pointed to where it lies; any other argument would first be copied by every thread. */
#define HR_KERNEL(name, type)                                                                                          \
    HR_FN void name##_of_thread(const type *args);                                                                     \
    extern "C" __global__ void __launch_bounds__(HR_BLOCK) name(const __grid_constant__ type args) {                   \
        name##_of_thread(&args);                                                                                       \
    }                                                                                                                  \
    HR_FN void name##_of_thread(const type *args)

#define hr_thread() ((u32)threadIdx.x)
#define hr_lane() (hr_thread() % HR_WARP)
#define hr_warp() (hr_thread() / HR_WARP)
#define hr_block() ((u32)blockIdx.x)
#define hr_blocks() ((u32)gridDim.x)
#define hr_grid_thread() ((i64)hr_block() * HR_BLOCK + hr_thread())
#define hr_grid_size() ((i64)hr_blocks() * HR_BLOCK)

#define hr_barrier() __syncthreads()
#define hr_warp_barrier() __syncwarp()
#define hr_reconverge() __syncwarp()
#define hr_fence() __threadfence()
#define hr_pause() __nanosleep(32)
#define hr_ballot(passed) __ballot_sync(HR_ALL_LANES, (passed) ? 1 : 0)
#define hr_match_u32(value) __match_any_sync(HR_ALL_LANES, (u32)(value))

#define HR_ATOMIC(name, type, builtin)                                                                                 \
    HR_FN type name##_##type(type *at, type value) {                                                                   \
        return builtin(at, value);                                                                                     \
    }

#define HR_WORD_FUNCTIONS(type)                                                                                        \
    HR_ATOMIC(hr_atomic_add, type, atomicAdd)                                                                          \
    HR_ATOMIC(hr_atomic_min, type, atomicMin)                                                                          \
    HR_ATOMIC(hr_atomic_max, type, atomicMax)                                                                          \
    HR_ATOMIC(hr_atomic_or, type, atomicOr)                                                                            \
    HR_ATOMIC(hr_atomic_and, type, atomicAnd)                                                                          \
    HR_ATOMIC(hr_atomic_exchange, type, atomicExch)                                                                    \
    HR_FN type hr_atomic_cas_##type(type *at, type expected, type value) {                                             \
        return atomicCAS(at, expected, value);                                                                         \
    }                                                                                                                  \
    HR_FN type hr_load_relaxed_##type(const type *at) {                                                                \
        return *(const volatile type *)at;                                                                             \
    }                                                                                                                  \
    HR_FN type hr_shuffle_##type(type value, u32 lane) {                                                               \
        return __shfl_sync(HR_ALL_LANES, value, (int)lane);                                                            \
    }                                                                                                                  \
    HR_FN type hr_shuffle_up_##type(type value, u32 distance) {                                                        \
        return __shfl_up_sync(HR_ALL_LANES, value, distance);                                                          \
    }                                                                                                                  \
    HR_FN type hr_shuffle_xor_##type(type value, u32 mask) {                                                           \
        return __shfl_xor_sync(HR_ALL_LANES, value, (int)mask);                                                        \
    }

HR_WORD_FUNCTIONS(u32)
HR_WORD_FUNCTIONS(u64)
HR_ATOMIC(hr_atomic_add, f64, atomicAdd)

HR_FN u64 hr_load_acquire_u64(const u64 *at) {
    u64 value;
    asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
    return value;
}

HR_FN void hr_store_release_u64(u64 *at, u64 value) {
    asm volatile("st.release.gpu.u64 [%0], %1;" : : "l"(at), "l"(value) : "memory");
}

#define hr_popcount_u32(value) ((u32)__popc((u32)(value)))
#define hr_popcount_u64(value) ((u32)__popcll((u64)(value)))
#define hr_leading_zeros_u32(value) ((u32)__clz((i32)(u32)(value)))
#define hr_leading_zeros_u64(value) ((u32)__clzll((i64)(u64)(value)))
#define hr_trailing_zeros_u32(value) hr_leading_zeros_u32(__brev((u32)(value)))
#define hr_trailing_zeros_u64(value) hr_leading_zeros_u64(__brevll((u64)(value)))
#define hr_mul_high_u64(a, b) __umul64hi((u64)(a), (u64)(b))

HR_FN u64 hr_byte_swap_u64(u64 value) {
    return (u64)__byte_perm((u32)value, 0, 0x0123) << 32 | __byte_perm((u32)(value >> 32), 0, 0x0123);
}

#define hr_bits_of_f32(value) __float_as_uint((f32)(value))
#define hr_bits_of_f64(value) ((u64)__double_as_longlong((f64)(value)))
#define hr_f32_of_bits(bits) __uint_as_float((u32)(bits))
#define hr_f64_of_bits(bits) __longlong_as_double((i64)(u64)(bits))
