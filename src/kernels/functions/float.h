/* Comparing, converting and rounding floats. Comparisons follow kernels/order.h. */
#pragma once

#include "kernels/types.h"

HR_FN bool hr_equal_f64(f64 a, f64 b) {
    return a == b || (a != a && b != b);
}

HR_FN bool hr_less_f64(f64 a, f64 b) {
    return a == a && !(a >= b);
}

HR_FN bool hr_is_finite(f64 value) {
    return (hr_bits_of_f64(value) >> 52 & 0x7FF) != 0x7FF;
}

HR_FN bool hr_is_close(f64 a, f64 b, f64 absolute, f64 relative, bool nans_equal) {
    if (a != a || b != b) return nans_equal && a != a && b != b;
    if (!hr_is_finite(a) || !hr_is_finite(b)) return a == b;
    return fabs(a - b) <= fmax(relative * fmax(fabs(a), fabs(b)), absolute);
}

/* For exponents from -1022 to 1023. */
HR_FN f64 hr_two_to(i32 exponent) {
    return hr_f64_of_bits((u64)(1023 + exponent) << 52);
}

/* Whether the whole part fits an integer that has `bits` bits besides any sign. */
HR_FN bool hr_float_fits(f64 value, i32 bits, bool is_signed) {
    return value < hr_two_to(bits) && trunc(value) >= (is_signed ? -hr_two_to(bits) : 0.0);
}

/* The nearest value of such an integer, towards zero; NaN gives zero. */
HR_FN u64 hr_float_saturate(f64 value, i32 bits, bool is_signed) {
    if (hr_float_fits(value, bits, is_signed)) return is_signed ? (u64)(i64)value : (u64)value;
    u64 greatest = ~0ull >> (64 - bits);
    if (value > 0) return greatest;
    return value < 0 && is_signed ? ~greatest : 0;
}

/* Rounding goes through a scaled value, which may overflow; the input then has no digits to lose. */
HR_FN f64 hr_finite_or(f64 rounded, f64 input) {
    return hr_is_finite(rounded) ? rounded : input;
}

/* By repeated squaring, whose rounding is the same on every target. */
HR_FN f64 hr_five_to(i32 exponent) {
    f64 power = 1, base = 5;
    for (u32 rest = (u32)(exponent < 0 ? -exponent : exponent); rest; rest >>= 1, base *= base)
        if (rest & 1) power *= base;
    return exponent < 0 ? 1 / power : power;
}

/* Scales by the twos and the fives of a power of ten separately, since their product may not be finite. */
HR_SLOW_FN f64 hr_round_significant(f64 value, i32 digits) {
    if (value == 0 || !hr_is_finite(value) || digits > 1000) return value;
    i32 exponent = digits - 1 - (i32)floor(log10(fabs(value)));
    f64 fives = hr_five_to(exponent);
    return hr_finite_or(ldexp(round(ldexp(value, exponent) * fives) / fives, -exponent), value);
}
