/* What lets the kernels' functions be compiled as host code, so that the sanitizers see them. */
#pragma once

#include "harness.h"

#define HR_FN static inline
#define HR_SLOW_FN static inline
#define HR_UNROLL
#define HR_NO_UNROLL
#define hr_popcount_u64(value) ((u32)__builtin_popcountll(value))
#define hr_trailing_zeros_u64(value) ((u32)__builtin_ctzll(value))
#define hr_leading_zeros_u32(value) ((u32)__builtin_clz(value))
#define hr_byte_swap_u64 __builtin_bswap64
#define hr_leading_zeros_u64(value) ((u32)__builtin_clzll(value))
#define hr_mul_high_u64(a, b) ((u64)((u128)(a) * (b) >> 64))
#define HR_PUN(from, to, value)                                                                                        \
    (((union {                                                                                                         \
         from given;                                                                                                   \
         to taken;                                                                                                     \
     }){value})                                                                                                        \
         .taken)
#define hr_bits_of_f32(value) HR_PUN(f32, u32, value)
#define hr_bits_of_f64(value) HR_PUN(f64, u64, value)
#define hr_f32_of_bits(bits) HR_PUN(u32, f32, bits)
#define hr_f64_of_bits(bits) HR_PUN(u64, f64, bits)
#define hr_load_relaxed_u64(at) (*(at))
#define hr_atomic_add_u64(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define hr_atomic_max_u64(at, value) (*(at) = (value) > *(at) ? (value) : *(at))
#include "kernels/column.h"

/* A copy that starts `skew` bytes into a word, and ends with its last word, as on a device. */
static inline str padded_copy(const void *bytes, size_t size, size_t skew) {
    u8 *copy = calloc((skew + size + 7) / 8 + (skew + size == 0), 8);
    assert_non_null(copy);
    memcpy(copy + skew, bytes, size);
    return hr_str(copy + skew, (u32)size);
}

static inline void free_copy(str text, size_t skew) {
    free((void *)(text.bytes - skew));
}
