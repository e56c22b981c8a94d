/* Small arithmetic that every layer needs. */
#pragma once

#include <stdint.h>

#define HR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define HR_KIB ((int64_t)1 << 10)
#define HR_MIB ((int64_t)1 << 20)
#define HR_GIB ((int64_t)1 << 30)

static inline int64_t hr_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t hr_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t hr_clamp(int64_t value, int64_t low, int64_t high) {
    return hr_max(low, hr_min(value, high));
}

static inline int64_t hr_divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t hr_round_up(int64_t value, int64_t multiple) {
    return hr_divide_up(value, multiple) * multiple;
}

static inline int64_t hr_next_power_of_two(int64_t value) {
    return value <= 1 ? 1 : (int64_t)1 << (64 - __builtin_clzll((uint64_t)value - 1));
}
