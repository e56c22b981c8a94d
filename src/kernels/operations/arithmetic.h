/* Operations on whole numbers and floats. A `symbol` is the character of one of C's operators. */
#pragma once

#include "kernels/functions/integer.h"
#include "kernels/functions/sums.h"
#include "kernels/operations/operation.h"

#define HR_COMBINE(a, b, symbol) ((symbol) == '+' ? (a) + (b) : (symbol) == '-' ? (a) - (b) : (a) * (b))

HR_OPERATION u64 hr_op_combine_whole(u64 a, u64 b, hr_fixed symbol) {
    return HR_COMBINE(a, b, symbol);
}

HR_OPERATION i128 hr_op_combine_wide(i128 a, i128 b, hr_fixed symbol) {
    return (i128)HR_COMBINE((u128)a, (u128)b, symbol);
}

HR_OPERATION f32 hr_op_combine_f32(f32 a, f32 b, hr_fixed symbol) {
    return symbol == '/' ? a / b : HR_COMBINE(a, b, symbol);
}

HR_OPERATION f64 hr_op_combine_f64(f64 a, f64 b, hr_fixed symbol) {
    return symbol == '/' ? a / b : HR_COMBINE(a, b, symbol);
}

HR_OPERATION u64 hr_op_combine_bits(u64 a, u64 b, hr_fixed symbol) {
    return symbol == '&' ? a & b : symbol == '|' ? a | b : a ^ b;
}

HR_OPERATION u64 hr_op_invert_bits(u64 value) {
    return ~value;
}

HR_SLOW_FN u64 hr_divide_as(u64 a, u64 b, u32 kind) {
    if (kind == HR_UNSIGNED_DIVISION) return a / b;
    return (u64)(kind == HR_TRUNCATED_DIVISION ? hr_quotient((i64)a, (i64)b) : hr_floor_divide((i64)a, (i64)b));
}

/* In these the symbol % gives what is left over. */
HR_OPERATION u64 hr_op_divide_whole(u64 a, u64 b, hr_failure *failed, hr_fixed symbol, hr_fixed kind) {
    *failed = b == 0;
    u64 quotient = b ? hr_divide_as(a, b, (u32)kind) : 0;
    return symbol == '%' ? a - b * quotient : quotient;
}

/* Only a positive divisor has an inverse. */
HR_OPERATION u64 hr_op_divide_by_literal(u64 a, u64 b, u64 inverse, hr_failure *failed, hr_fixed symbol,
                                         hr_fixed kind) {
    if (!inverse) return hr_op_divide_whole(a, b, failed, symbol, kind);
    *failed = false;
    u64 quotient = kind == HR_UNSIGNED_DIVISION    ? hr_divide_by_inverse(a, b, inverse)
                   : kind == HR_TRUNCATED_DIVISION ? (u64)hr_quotient_by_inverse((i64)a, b, inverse)
                                                   : (u64)hr_floor_divide_by_inverse((i64)a, b, inverse);
    return symbol == '%' ? a - b * quotient : quotient;
}

HR_OPERATION f32 hr_op_floor_divide_f32(f32 a, f32 b, hr_fixed symbol) {
    return symbol == '%' ? a - b * floorf(a / b) : floorf(a / b);
}

HR_OPERATION f64 hr_op_floor_divide_f64(f64 a, f64 b, hr_fixed symbol) {
    return symbol == '%' ? a - b * floor(a / b) : floor(a / b);
}

HR_HEAVY_OPERATION f64 hr_op_remainder(f64 a, f64 b) {
    return fmod(a, b);
}

HR_HEAVY_OPERATION u64 hr_op_power_whole(u64 base, u32 exponent) {
    return hr_wrapping_power(base, exponent);
}

HR_INEXACT_OPERATION f32 hr_op_power_f32(f32 base, f32 exponent) {
    return powf(base, exponent);
}

HR_INEXACT_OPERATION f64 hr_op_power_f64(f64 base, f64 exponent) {
    return pow(base, exponent);
}

HR_INEXACT_OPERATION f32 hr_op_atan2_f32(f32 y, f32 x) {
    return atan2f(y, x);
}

HR_INEXACT_OPERATION f64 hr_op_atan2_f64(f64 y, f64 x) {
    return atan2(y, x);
}

/* Exact, so a narrower float loses nothing by way of a wider. */
HR_OPERATION f64 hr_op_sqrt(f64 x) {
    return sqrt(x);
}

/* `which` counts along HR_MATHS_FUNCTIONS. */
#define HR_IF_CHOSEN_F32(name)                                                                                         \
    if (which-- == 0) return name##f(x);
#define HR_IF_CHOSEN_F64(name)                                                                                         \
    if (which-- == 0) return name(x);

HR_INEXACT_OPERATION f32 hr_op_maths_f32(f32 x, hr_fixed which) {
    HR_MATHS_FUNCTIONS(HR_IF_CHOSEN_F32)
    return x;
}

HR_INEXACT_OPERATION f64 hr_op_maths_f64(f64 x, hr_fixed which) {
    HR_MATHS_FUNCTIONS(HR_IF_CHOSEN_F64)
    return x;
}

HR_OPERATION i128 hr_op_negate_whole(i128 value) {
    return (i128)(0 - (u128)value);
}

HR_OPERATION f64 hr_op_negate_float(f64 value) {
    return -value;
}

HR_OPERATION i128 hr_op_abs_whole(i128 value) {
    return value < 0 ? hr_op_negate_whole(value) : value;
}

HR_OPERATION f64 hr_op_abs_float(f64 value) {
    return fabs(value);
}

HR_OPERATION i32 hr_op_sign_whole(i128 value) {
    return (i32)(value > 0) - (i32)(value < 0);
}

HR_OPERATION f64 hr_op_sign_float(f64 value) {
    return value > 0 ? 1 : value < 0 ? -1 : value;
}

HR_HEAVY_OPERATION u32 hr_op_count_bits(hr_any value, hr_fixed width, hr_fixed counted, hr_fixed counts_zeros) {
    u64 bits = counts_zeros ? ~value.low : value.low;
    if (counted == HR_ALL_BITS) return hr_count_set_bits(bits, (u32)width);
    return counted == HR_LEADING_BITS ? hr_count_leading_set_bits(bits, (u32)width)
                                      : hr_count_trailing_set_bits(bits, (u32)width);
}

HR_OPERATION bool hr_op_is_nan(f64 value) {
    return value != value;
}

HR_OPERATION bool hr_op_is_finite(f64 value) {
    return hr_is_finite(value);
}

HR_OPERATION bool hr_op_is_infinite(f64 value) {
    return value == value && !hr_is_finite(value);
}

HR_OPERATION bool hr_op_is_close(f64 a, f64 b, f64 absolute, f64 relative, bool nans_equal) {
    return hr_is_close(a, b, absolute, relative, nans_equal);
}

HR_OPERATION bool hr_op_float_within(f64 gap, f64 tolerance) {
    return gap <= tolerance;
}

HR_HEAVY_OPERATION f64 hr_op_mean_less(f64 total, f64 error, f64 count, f64 centre) {
    return hr_mean_less(hr_sum_of(total, error), count, centre);
}

HR_OPERATION f64 hr_op_round_float(f64 value, hr_fixed rounding) {
    if (rounding == HR_HALF_TO_EVEN) return rint(value);
    if (rounding == HR_HALF_AWAY) return round(value);
    if (rounding == HR_TOWARDS_ZERO) return trunc(value);
    return rounding == HR_DOWNWARDS ? floor(value) : ceil(value);
}

HR_OPERATION f64 hr_op_round_places(f64 value, f64 factor, hr_fixed rounding, hr_fixed is_f32) {
    f64 rounded = hr_op_round_float(value * factor, rounding) / factor;
    return hr_finite_or(is_f32 ? (f64)(f32)rounded : rounded, value);
}

HR_INEXACT_OPERATION f64 hr_op_round_significant(f64 value, i32 digits) {
    return hr_round_significant(value, digits);
}
