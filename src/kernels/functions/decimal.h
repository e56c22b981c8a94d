/* Exact arithmetic on unscaled decimals. A result too great for 38 digits is some value that hr_decimal_fits refuses.
 * Counts of digits are usually constants, and then every power of ten is one too. */
#pragma once

#include "kernels/functions/integer.h"
#include "kernels/functions/wide.h"
#include "kernels/operations/operation_abi.h"

/* For exponents up to 38. */
HR_FN u128 hr_decimal_unit(u32 exponent) {
    u64 low = (exponent & 1 ? 10ull : 1) * (exponent & 2 ? 100ull : 1) * (exponent & 4 ? 10000ull : 1) *
              (exponent & 8 ? 100000000ull : 1);
    u64 sixteen = 10000000000000000ull;
    return (u128)low * (exponent >= 16 ? sixteen : 1) * (exponent >= 32 ? sixteen : 1);
}

HR_FN u128 hr_decimal_magnitude(i128 value) {
    return value < 0 ? 0 - (u128)value : (u128)value;
}

HR_FN i128 hr_decimal_signed(u128 magnitude, bool negative) {
    return (i128)(negative ? 0 - magnitude : magnitude);
}

HR_FN bool hr_decimal_fits(i128 value, u32 precision) {
    u128 greatest = hr_decimal_unit(precision) - 1;
    return (u128)value + greatest <= 2 * greatest;
}

/* Whether a magnitude goes up by one. `half` compares twice the remainder with the divisor: negative, zero or positive.
 */
HR_FN bool hr_rounds_away(bool odd, bool inexact, i32 half, bool negative, hr_rounding rounding) {
    if (rounding == HR_HALF_TO_EVEN) return half > 0 || (half == 0 && odd);
    if (rounding == HR_HALF_AWAY) return half >= 0;
    return inexact && rounding == (negative ? HR_DOWNWARDS : HR_UPWARDS);
}

/* a * b / divisor, given as magnitudes and the result's sign. */
HR_SLOW_FN i128 hr_decimal_ratio(u128 a, u128 b, u128 divisor, bool negative, hr_rounding rounding) {
    hr_division exact = hr_multiply_divide(a, b, divisor);
    i32 half = (i32)(2 * exact.remainder > divisor) - (i32)(2 * exact.remainder < divisor);
    bool away = hr_rounds_away((u32)exact.quotient & 1, exact.remainder != 0, half, negative, rounding);
    return hr_decimal_signed(exact.quotient + away, negative);
}

/* Everyday amounts stay in one word, where dividing by a constant is a multiplication. `digits` is at most 18. */
HR_FN i128 hr_decimal_drop_in_word(i64 value, u32 digits, hr_rounding rounding) {
    u64 unit = (u64)hr_decimal_unit(digits), quotient = hr_magnitude(value) / unit;
    u64 twice_rest = 2 * (hr_magnitude(value) - quotient * unit);
    i32 half = (i32)(twice_rest > unit) - (i32)(twice_rest < unit);
    return hr_with_sign(quotient + hr_rounds_away(quotient & 1, twice_rest != 0, half, value < 0, rounding), value < 0);
}

HR_FN i128 hr_decimal_drop(i128 value, u32 digits, hr_rounding rounding) {
    if (digits <= 18 && value == (i64)value) return hr_decimal_drop_in_word((i64)value, digits, rounding);
    return hr_decimal_ratio(hr_decimal_magnitude(value), 1, hr_decimal_unit(digits), value < 0, rounding);
}

/* Appends zeros to a value that has room for them. */
HR_FN i128 hr_decimal_pad(i128 value, u32 digits) {
    return (i128)((u128)value * hr_decimal_unit(digits));
}

/* Appends zeros to any magnitude, and gives at most 2 * 10^38: adding no decimal brings that back within range. */
HR_FN u128 hr_decimal_pad_magnitude(u128 magnitude, u32 digits) {
    if (digits == 0) return magnitude;
    return magnitude < 2 * hr_decimal_unit(38 - digits) ? magnitude * hr_decimal_unit(digits) : 2 * hr_decimal_unit(38);
}

HR_FN i128 hr_decimal_multiply(i128 a, i128 b, u32 dropped) {
    if (a == (i64)a && b == (i64)b) {
        i128 product = (i128)(i64)a * (i64)b;
        if (dropped == 0) return product;
        if (dropped <= 18 && product == (i64)product)
            return hr_decimal_drop_in_word((i64)product, dropped, HR_HALF_TO_EVEN);
    }
    return hr_decimal_ratio(hr_decimal_magnitude(a), hr_decimal_magnitude(b), hr_decimal_unit(dropped),
                            (a < 0) != (b < 0), HR_HALF_TO_EVEN);
}

/* The dividend gets `zeros` more digits. */
HR_FN i128 hr_decimal_divide(i128 a, i128 b, u32 zeros) {
    u32 early = zeros > 38 ? zeros - 38 : 0;
    return hr_decimal_ratio(hr_decimal_pad_magnitude(hr_decimal_magnitude(a), early), hr_decimal_unit(zeros - early),
                            hr_decimal_magnitude(b), (a < 0) != (b < 0), HR_HALF_TO_EVEN);
}

/* From here on, `a_pad` and `b_pad` are the zeros that bring each to the larger scale. One of the two is zero. */
HR_FN i128 hr_decimal_add(i128 a, u32 a_pad, i128 b, u32 b_pad) {
    if (a_pad == b_pad) return (i128)((u128)a + (u128)b);
    u128 left = hr_decimal_pad_magnitude(hr_decimal_magnitude(a), a_pad);
    u128 right = hr_decimal_pad_magnitude(hr_decimal_magnitude(b), b_pad);
    u128 total = (a < 0) == (b < 0) ? left + right : left > right ? left - right : right - left;
    return hr_decimal_signed(total >> 127 ? (u128)1 << 127 : total, left > right ? a < 0 : b < 0);
}

HR_FN i128 hr_decimal_subtract(i128 a, u32 a_pad, i128 b, u32 b_pad) {
    return hr_decimal_add(a, a_pad, (i128)(0 - (u128)b), b_pad);
}

/* Negative, zero or positive. */
HR_FN i32 hr_decimal_compare(i128 a, u32 a_pad, i128 b, u32 b_pad) {
    if ((a < 0) != (b < 0)) return a < 0 ? -1 : 1;
    u128 left = hr_decimal_pad_magnitude(hr_decimal_magnitude(a), a_pad);
    u128 right = hr_decimal_pad_magnitude(hr_decimal_magnitude(b), b_pad);
    return left == right ? 0 : (left < right) != (a < 0) ? -1 : 1;
}

HR_FN i128 hr_decimal_floor_divide(i128 a, u32 a_pad, i128 b, u32 b_pad, u32 scale) {
    u128 divisor = hr_decimal_pad_magnitude(hr_decimal_magnitude(b), b_pad);
    if (divisor > hr_decimal_unit(38)) divisor = hr_decimal_unit(38); /* either exceeds the dividend */
    i128 whole =
        hr_decimal_ratio(hr_decimal_magnitude(a), hr_decimal_unit(a_pad), divisor, (a < 0) != (b < 0), HR_DOWNWARDS);
    return hr_decimal_fits(whole, 38 - scale) ? hr_decimal_pad(whole, scale) : (i128)hr_decimal_unit(38);
}

/* Has the divisor's sign. The dividend is reduced before it is padded, so that the quotient cannot overflow. */
HR_FN i128 hr_decimal_modulo(i128 a, u32 a_pad, i128 b, u32 b_pad) {
    if (b == 0) return (i128)hr_decimal_unit(38);
    u128 divisor = hr_decimal_pad_magnitude(hr_decimal_magnitude(b), b_pad), rest = hr_decimal_magnitude(a);
    if (rest >= divisor) rest = hr_multiply_divide(rest, 1, divisor).remainder;
    if (a_pad) rest = hr_multiply_divide(rest, hr_decimal_unit(a_pad), divisor).remainder;
    return hr_decimal_signed(rest && (a < 0) != (b < 0) ? divisor - rest : rest, b < 0);
}

HR_FN i128 hr_decimal_round(i128 value, u32 dropped, hr_rounding rounding) {
    return hr_decimal_pad(hr_decimal_drop(value, dropped, rounding), dropped);
}

HR_SLOW_FN i128 hr_decimal_round_significant(i128 value, i32 digits) {
    i32 length = 0;
    for (u128 limit = 1; length < 38 && limit <= hr_decimal_magnitude(value); limit *= 10) length++;
    return length <= digits ? value : hr_decimal_round(value, (u32)(length - digits), HR_HALF_AWAY);
}

/* The nearest Float64; or with `for_f32`, one that rounds to the nearest Float32. The quotient is taken to over 60
 * bits, and those that are dropped survive as its lowest. */
HR_SLOW_FN f64 hr_decimal_to_float_slowly(i128 value, u32 scale, bool for_f32) {
    if (value == 0) return 0;
    u128 magnitude = hr_decimal_magnitude(value), fives = hr_decimal_unit(scale) >> scale;
    u32 shift = 127 - hr_wide_length(magnitude), more = hr_wide_length(fives) - 1;
    hr_division exact = hr_multiply_divide_slowly(magnitude << (shift & 127), (u128)1 << more, fives);
    u64 top = (u64)(exact.quotient >> 64) | ((u64)exact.quotient != 0 || exact.remainder != 0);
    if (for_f32) top = (top & ~0x7FFull) | ((top & 0x7FF) != 0 ? 0x800 : 0);
    return (value < 0 ? -1.0 : 1.0) * (f64)top * hr_two_to(64 - (i32)(shift + more + scale));
}

/* One division is enough if both its operands are exact. A Float32 also needs room to be rounded a second time. */
HR_FN f64 hr_decimal_to_float(i128 value, u32 scale, bool for_f32) {
    bool is_small = value == (i64)value && hr_magnitude((i64)value) < 1ull << 52;
    if (!is_small || scale > (for_f32 ? 11 : 22)) return hr_decimal_to_float_slowly(value, scale, for_f32);
    return (f64)(i64)value / hr_wide_to_f64(hr_decimal_unit(scale));
}

/* Rounds the value and its unit to floats before it divides them. */
HR_FN f64 hr_decimal_to_rough_float(i128 value, u32 scale) {
    f64 whole =
        value == (i64)value ? (f64)(i64)value : (value < 0 ? -1.0 : 1.0) * hr_wide_to_f64(hr_decimal_magnitude(value));
    return whole / hr_wide_to_f64(hr_decimal_unit(scale));
}

/* Rounds the scaled float, not the exact product, half to even. */
HR_FN i128 hr_decimal_of_f64(f64 value, u32 scale) {
    f64 magnitude = rint(fabs(value) * hr_wide_to_f64(hr_decimal_unit(scale)));
    if (!(magnitude < hr_two_to(127))) return (i128)hr_decimal_unit(38);
    return hr_decimal_signed(hr_wide_of_f64(magnitude), value < 0);
}
