/* Unsigned arithmetic past 64 bits. Nothing here asks the compiler to divide or convert a 128-bit number. */
#pragma once

#include "kernels/functions/float.h"

HR_FN u128 hr_unsigned_pair(u64 high, u64 low) {
    return (u128)high << 64 | low;
}

HR_FN u128 hr_multiply_words(u64 a, u64 b) {
    return hr_unsigned_pair(hr_mul_high_u64(a, b), a * b);
}

/* The number of bits, up to the highest that is set. */
HR_FN u32 hr_wide_length(u128 value) {
    return value >> 64 ? 128 - hr_leading_zeros_u64((u64)(value >> 64)) : 64 - hr_leading_zeros_u64((u64)value);
}

typedef struct {
    u128 high, low;
} hr_u256;

HR_FN hr_u256 hr_multiply_wide(u128 a, u128 b) {
    u128 low = hr_multiply_words((u64)a, (u64)b);
    u128 middle = hr_multiply_words((u64)(a >> 64), (u64)b) + (low >> 64);
    u128 other_middle = hr_multiply_words((u64)a, (u64)(b >> 64)) + (u64)middle;
    hr_u256 product;
    product.high = hr_multiply_words((u64)(a >> 64), (u64)(b >> 64)) + (middle >> 64) + (other_middle >> 64);
    product.low = hr_unsigned_pair((u64)other_middle, (u64)low);
    return product;
}

typedef struct {
    u128 quotient, remainder;
} hr_division;

/* Long division in digits of 32 bits, for a divisor of one word and a quotient of two. With the divisor's top bit set,
 * a digit estimated from the divisor's upper half is at most two too great. */
HR_FN hr_division hr_divide_by_word(hr_u256 dividend, u64 divisor) {
    u32 shift = hr_leading_zeros_u64(divisor);
    u64 scaled = divisor << shift;
    u64 rest = (u64)(hr_unsigned_pair((u64)dividend.high, (u64)(dividend.low >> 64)) << shift >> 64);
    u128 digits = dividend.low << shift;
    for (u32 step = 0; step < 4; step++) {
        u128 part = (u128)rest << 32 | digits >> 96;
        u64 digit = rest / (scaled >> 32);
        while (hr_multiply_words(digit, scaled) > part) digit--;
        rest = (u64)part - digit * scaled;
        digits = digits << 32 | digit;
    }
    hr_division result;
    result.quotient = digits;
    result.remainder = rest >> shift;
    return result;
}

/* Long division a bit at a time, for a divisor below 2^127 and a quotient of two words. */
HR_FN hr_division hr_divide_by_bits(hr_u256 dividend, u128 divisor) {
    hr_division result;
    result.quotient = dividend.low;
    result.remainder = dividend.high;
    for (u32 step = 0; step < 128; step++) {
        result.remainder = result.remainder << 1 | result.quotient >> 127;
        result.quotient <<= 1;
        if (result.remainder >= divisor) {
            result.remainder -= divisor;
            result.quotient |= 1;
        }
    }
    return result;
}

/* a * b / divisor. A quotient past 127 bits, as with a divisor of zero, is given as 2^127 with no remainder. */
HR_SLOW_FN hr_division hr_multiply_divide_slowly(u128 a, u128 b, u128 divisor) {
    hr_u256 product = hr_multiply_wide(a, b);
    if (product.high < divisor) {
        hr_division result =
            divisor >> 64 ? hr_divide_by_bits(product, divisor) : hr_divide_by_word(product, (u64)divisor);
        if (!(result.quotient >> 127)) return result;
    }
    hr_division overflow;
    overflow.quotient = (u128)1 << 127;
    overflow.remainder = 0;
    return overflow;
}

/* The same. Everyday amounts take one division of words. */
HR_FN hr_division hr_multiply_divide(u128 a, u128 b, u128 divisor) {
    if ((a | b | divisor) >> 64 || hr_mul_high_u64((u64)a, (u64)b) || !divisor)
        return hr_multiply_divide_slowly(a, b, divisor);
    u64 product = (u64)a * (u64)b, quotient = product / (u64)divisor;
    hr_division result;
    result.quotient = quotient;
    result.remainder = product - quotient * (u64)divisor;
    return result;
}

/* Correctly rounded: the bits that do not fit a word survive as its lowest. */
HR_FN f64 hr_wide_to_f64(u128 value) {
    if (!(value >> 64)) return (f64)(u64)value;
    u32 spare = hr_leading_zeros_u64((u64)(value >> 64));
    u128 top = value << spare;
    return (f64)((u64)(top >> 64) | ((u64)top != 0)) * hr_two_to(64 - (i32)spare);
}

/* `value` is whole, and from 0 to 2^127. */
HR_FN u128 hr_wide_of_f64(f64 value) {
    if (value < hr_two_to(64)) return (u64)value;
    u64 bits = hr_bits_of_f64(value);
    return (u128)((bits & ((1ull << 52) - 1)) | 1ull << 52) << ((u32)(bits >> 52) - 1075);
}
