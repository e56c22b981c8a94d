/* The powers of ten that printing and parsing floats use, which kernels get as a binary literal. */
#pragma once

#include "kernels/types.h"

/* The first 128 bits of a power, rounded down. */
typedef struct {
    u64 high, low;
} hr_leading_bits;

enum { HR_LEAST_FLOAT_POWER = -342, HR_GREATEST_FLOAT_POWER = 324, HR_GREATEST_EXACT_POWER = 55 };
