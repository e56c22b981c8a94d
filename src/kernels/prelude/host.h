/* What the two CPU targets spell alike. It follows cpu.h or warps.h. */
#pragma once

#define bool _Bool
#define true 1
#define false 0
#define NULL ((void *)0)

#define HR_FN static inline
#define HR_SLOW_FN static __attribute__((noinline, unused))
#define HR_TABLE static const
#define HR_UNROLL
#define hr_reconverge() ((void)0)
#define HR_NO_UNROLL

#define HR_KERNEL(name, type)                                                                                          \
    _Static_assert(sizeof(type) <= 4000, "a kernel's arguments are at most 4,000 bytes");                              \
    static void name##_of_thread(const type *args);                                                                    \
    __attribute__((visibility("default"))) void name(hr_host_launch *launch) {                                         \
        HR_RUN_BODY(name##_of_thread((const type *)launch->args), launch);                                             \
    }                                                                                                                  \
    static void name##_of_thread(const type *args)

#define hr_lane() (hr_thread() % HR_WARP)
#define hr_warp() (hr_thread() / HR_WARP)
#define hr_grid_thread() ((i64)hr_block() * HR_BLOCK + hr_thread())
#define hr_grid_size() ((i64)hr_blocks() * HR_BLOCK)

/* As on the GPU, a lane with none so far below it reads itself. */
HR_FN u32 hr_lane_below(u32 distance) {
    return distance % 32 > hr_lane() ? hr_lane() : hr_lane() - distance % 32;
}

#define hr_shuffle_u32(value, lane) ((u32)hr_read_lane((u32)(value), (u32)(lane)))
#define hr_shuffle_u64(value, lane) ((u64)hr_read_lane((u64)(value), (u32)(lane)))
#define hr_shuffle_up_u32(value, distance) hr_shuffle_u32(value, hr_lane_below(distance))
#define hr_shuffle_up_u64(value, distance) hr_shuffle_u64(value, hr_lane_below(distance))
#define hr_shuffle_xor_u32(value, mask) hr_shuffle_u32(value, hr_lane() ^ (u32)(mask))
#define hr_shuffle_xor_u64(value, mask) hr_shuffle_u64(value, hr_lane() ^ (u32)(mask))

/* Kernels on other host threads may share the memory, so these are real atomics. They start with a plain load of the
 * same address, since the alignment check does not look at built-in functions. */
#define HR_TOUCH(type, at) (hr_before_atomic(), (void)*(const volatile type *)(at))

#define HR_ATOMIC(name, type, builtin)                                                                                 \
    HR_FN type name##_##type(type *at, type value) {                                                                   \
        HR_TOUCH(type, at);                                                                                            \
        return builtin(at, value, __ATOMIC_RELAXED);                                                                   \
    }

#define HR_ATOMIC_UPDATE(name, type, updated)                                                                          \
    HR_FN type name##_##type(type *at, type value) {                                                                   \
        HR_TOUCH(type, at);                                                                                            \
        type old = *(volatile type *)at, next = updated;                                                               \
        while (!__atomic_compare_exchange(at, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) next = updated;  \
        return old;                                                                                                    \
    }

#define HR_ATOMICS(type)                                                                                               \
    HR_ATOMIC(hr_atomic_add, type, __atomic_fetch_add)                                                                 \
    HR_ATOMIC(hr_atomic_or, type, __atomic_fetch_or)                                                                   \
    HR_ATOMIC(hr_atomic_and, type, __atomic_fetch_and)                                                                 \
    HR_ATOMIC(hr_atomic_exchange, type, __atomic_exchange_n)                                                           \
    HR_ATOMIC_UPDATE(hr_atomic_min, type, value < old ? value : old)                                                   \
    HR_ATOMIC_UPDATE(hr_atomic_max, type, value > old ? value : old)                                                   \
    HR_FN type hr_atomic_cas_##type(type *at, type expected, type value) {                                             \
        HR_TOUCH(type, at);                                                                                            \
        __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);                  \
        return expected;                                                                                               \
    }                                                                                                                  \
    HR_FN type hr_load_relaxed_##type(const type *at) {                                                                \
        hr_before_atomic();                                                                                            \
        return *(const volatile type *)at;                                                                             \
    }

HR_ATOMICS(u32)
HR_ATOMICS(u64)
HR_ATOMIC_UPDATE(hr_atomic_add, f64, old + value)

HR_FN u64 hr_load_acquire_u64(const u64 *at) {
    HR_TOUCH(u64, at);
    return __atomic_load_n(at, __ATOMIC_ACQUIRE);
}

HR_FN void hr_store_release_u64(u64 *at, u64 value) {
    HR_TOUCH(u64, at);
    __atomic_store_n(at, value, __ATOMIC_RELEASE);
}

#define hr_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#define HR_BIT_COUNTS(type, suffix)                                                                                    \
    HR_FN u32 hr_popcount_##type(type value) {                                                                         \
        return (u32)__builtin_popcount##suffix(value);                                                                 \
    }                                                                                                                  \
    HR_FN u32 hr_leading_zeros_##type(type value) {                                                                    \
        return value ? (u32)__builtin_clz##suffix(value) : 8 * (u32)sizeof value;                                      \
    }                                                                                                                  \
    HR_FN u32 hr_trailing_zeros_##type(type value) {                                                                   \
        return value ? (u32)__builtin_ctz##suffix(value) : 8 * (u32)sizeof value;                                      \
    }

HR_BIT_COUNTS(u32, )
HR_BIT_COUNTS(u64, ll)

HR_FN u64 hr_mul_high_u64(u64 a, u64 b) {
    return (u64)((u128)a * b >> 64);
}

HR_FN u64 hr_byte_swap_u64(u64 value) {
    return __builtin_bswap64(value);
}

#define HR_REINTERPRET(name, to, from)                                                                                 \
    HR_FN to name(from value) {                                                                                        \
        to result;                                                                                                     \
        __builtin_memcpy(&result, &value, sizeof result);                                                              \
        return result;                                                                                                 \
    }

HR_REINTERPRET(hr_bits_of_f32, u32, f32)
HR_REINTERPRET(hr_bits_of_f64, u64, f64)
HR_REINTERPRET(hr_f32_of_bits, f32, u32)
HR_REINTERPRET(hr_f64_of_bits, f64, u64)

/* clang-format off */
#define HR_MATHS(real, f)                                                                                              \
    real sqrt##f(real), cbrt##f(real), fabs##f(real), floor##f(real), ceil##f(real), trunc##f(real), round##f(real),   \
        rint##f(real), nearbyint##f(real), exp##f(real), exp2##f(real), exp10##f(real), expm1##f(real), log##f(real),  \
        log2##f(real), log10##f(real), log1p##f(real), logb##f(real), sin##f(real), cos##f(real), tan##f(real),        \
        asin##f(real), acos##f(real), atan##f(real), sinh##f(real), cosh##f(real), tanh##f(real), asinh##f(real),      \
        acosh##f(real), atanh##f(real), erf##f(real), erfc##f(real), lgamma##f(real), tgamma##f(real),                 \
        pow##f(real, real), fmod##f(real, real), remainder##f(real, real), atan2##f(real, real), hypot##f(real, real), \
        fmin##f(real, real), fmax##f(real, real), fdim##f(real, real), copysign##f(real, real),                        \
        nextafter##f(real, real), fma##f(real, real, real), ldexp##f(real, int), scalbn##f(real, int),                 \
        frexp##f(real, int *), modf##f(real, real *);                                                                  \
    i64 llrint##f(real), llround##f(real);                                                                             \
    int ilogb##f(real);
HR_MATHS(f64, )
HR_MATHS(f32, f)
/* clang-format on */

#define isnan(value) (__builtin_isnan(value) != 0)
#define isinf(value) (__builtin_isinf(value) != 0)
#define isfinite(value) (__builtin_isfinite(value) != 0)
#define signbit(value) (__builtin_signbit(value) != 0)
