/* Arithmetic on whole numbers. It is done on unsigned values, so that no input overflows. */
#pragma once

#include "kernels/types.h"

HR_FN u64 hr_magnitude(i64 value) {
    return value < 0 ? 0 - (u64)value : (u64)value;
}

HR_FN i64 hr_with_sign(u64 magnitude, bool negative) {
    return (i64)(negative ? 0 - magnitude : magnitude);
}

/* The three divisions need a divisor that is not zero. This one rounds towards zero. */
HR_FN i64 hr_quotient(i64 a, i64 b) {
    return hr_with_sign(hr_magnitude(a) / hr_magnitude(b), (a < 0) != (b < 0));
}

HR_FN i64 hr_floor_divide(i64 a, i64 b) {
    bool negative = (a < 0) != (b < 0);
    return hr_with_sign((hr_magnitude(a) + (negative ? hr_magnitude(b) - 1 : 0)) / hr_magnitude(b), negative);
}

/* Has the divisor's sign. */
HR_FN i64 hr_modulo(i64 a, i64 b) {
    return (i64)((u64)a - (u64)hr_floor_divide(a, b) * (u64)b);
}

/* Divisions by a positive divisor whose `inverse` is (2^64 - 1) / divisor. A GPU has no
 * instruction that divides, and the estimate is at most one too small. */
HR_FN u64 hr_divide_by_inverse(u64 a, u64 b, u64 inverse) {
    u64 estimate = hr_mul_high_u64(a, inverse);
    return estimate + (a - estimate * b >= b);
}

HR_FN i64 hr_quotient_by_inverse(i64 a, u64 b, u64 inverse) {
    return hr_with_sign(hr_divide_by_inverse(hr_magnitude(a), b, inverse), a < 0);
}

HR_FN i64 hr_floor_divide_by_inverse(i64 a, u64 b, u64 inverse) {
    u64 flip = a < 0 ? ~0ull : 0;
    return (i64)(hr_divide_by_inverse((u64)a ^ flip, b, inverse) ^ flip);
}

HR_FN u64 hr_wrapping_power(u64 base, u32 exponent) {
    u64 power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) power *= base;
    return power;
}

/* `factor` is positive. */
HR_FN bool hr_product_fits(i64 value, i64 factor) {
    i64 greatest = 0x7FFFFFFFFFFFFFFFll;
    return value <= greatest / factor && value >= (-greatest - 1) / factor;
}

/* These look at the low `width` bits alone. */
HR_FN u32 hr_count_set_bits(u64 bits, u32 width) {
    return hr_popcount_u64(bits << (64 - width));
}

HR_FN u32 hr_count_leading_set_bits(u64 bits, u32 width) {
    return hr_leading_zeros_u64(~(bits << (64 - width)));
}

HR_FN u32 hr_count_trailing_set_bits(u64 bits, u32 width) {
    return hr_trailing_zeros_u64(~(bits & (~0ull >> (64 - width))));
}
