/* Integers and decimals to and from text. */
#pragma once

#include "kernels/functions/text_output.h"

HR_SLOW_FN str hr_print_integer(const hr_launch_state *launch, u64 bits, bool negative) {
    hr_text_writer out = hr_new_text_writer();
    do {
        if (negative) hr_put_byte(&out, '-');
        hr_put_digits(&out, negative ? 0 - bits : bits, 1);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_FN str hr_print_boolean(const hr_launch_state *launch, bool value) {
    hr_text_writer out = hr_new_text_writer();
    do hr_put_packed(&out, value ? 0x65757274ull /* true */ : 0x65736C6166ull /* false */);
    while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Divides in 32-bit pieces, since a GPU has no division of 128 bits. Gives the remainder. */
HR_FN u32 hr_take_last_digit(u128 *value) {
    u64 high = (u64)(*value >> 64), low = (u64)*value;
    u64 middle = high % 10 << 32 | low >> 32, last = middle % 10 << 32 | (u32)low;
    *value = (u128)(high / 10) << 64 | (middle / 10 << 32 | last / 10);
    return (u32)(last % 10);
}

HR_SLOW_FN str hr_print_decimal(const hr_launch_state *launch, i128 value, u32 scale) {
    u128 magnitude = value < 0 ? 0 - (u128)value : (u128)value;
    u32 digits = 0;
    for (u128 limit = 1; digits <= scale || (digits < 39 && magnitude >= limit); limit *= 10) digits++;
    u32 size = (value < 0) + digits + (scale > 0), at = size;
    u8 *bytes = hr_scratch(launch, size);
    if (!bytes) return hr_str(bytes, 0);
    bytes[0] = '-';
    for (u32 i = 1; i <= digits; i++) {
        bytes[--at] = (u8)('0' + hr_take_last_digit(&magnitude));
        if (i == scale) bytes[--at] = '.';
    }
    return hr_str(bytes, size);
}

/* Passes the sign at *at, if there is one, and says whether it was a minus. */
HR_FN bool hr_read_sign(str text, u32 *at) {
    u32 byte = *at < text.size ? text.bytes[*at] : 0;
    *at += byte == '-' || byte == '+';
    return byte == '-';
}

/* `greatest` is the type's. The result is in two's complement. */
HR_FN bool hr_parse_integer(str text, u32 base, u64 greatest, bool is_signed, u64 *out) {
    u32 at = 0;
    bool negative = hr_read_sign(text, &at);
    if (at == text.size || (negative && !is_signed)) return false;
    u64 value = 0;
    for (; at < text.size; at++) {
        u32 byte = text.bytes[at], letter = (byte | 32) - 'a';
        u32 digit = byte - '0' < 10 ? byte - '0' : letter < 26 ? letter + 10 : base;
        if (digit >= base || hr_mul_high_u64(value, base) != 0) return false;
        value = value * base + digit;
        if (value < digit) return false;
    }
    if (value > greatest + negative) return false;
    *out = negative ? 0 - value : value;
    return true;
}

/* A number such as -12.5e3, which is 0.`digits` times ten to the `exponent`. */
typedef struct {
    str digits; /* from the first that is not zero; a point may lie among them */
    i64 exponent;
    bool negative;
    bool vast; /* the exponent as written does not fit 32 bits */
} hr_numeral;

HR_FN bool hr_parse_numeral(str text, hr_numeral *out) {
    u32 at = 0, zeros = 0, count = 0, whole = 0;
    out->negative = hr_read_sign(text, &at);
    u32 first = at;
    bool has_point = false;
    for (; at < text.size; at++) {
        u32 byte = text.bytes[at];
        if (byte == '.' && !has_point) {
            has_point = true;
        } else if (byte - '0' < 10) {
            zeros += byte == '0' && zeros == count;
            whole += !has_point;
            count++;
        } else {
            break;
        }
        if (zeros == count) first = at + 1;
    }
    out->digits = hr_str_between(text, first, at);
    i64 written = 0;
    if (at < text.size) {
        if ((text.bytes[at++] | 32) != 'e') return false;
        bool negative = hr_read_sign(text, &at);
        if (at == text.size) return false;
        for (; at < text.size && (u32)text.bytes[at] - '0' < 10; at++)
            if (written < 1LL << 40) written = written * 10 + (text.bytes[at] - '0');
        if (negative) written = -written;
    }
    out->vast = written != (i32)written;
    out->exponent = written + whole - zeros;
    return count > 0 && at == text.size;
}

/* Takes the first of a numeral's digits; zero once there are no more. */
HR_FN u32 hr_take_digit(str *digits) {
    if (digits->size > 0 && digits->bytes[0] == '.') *digits = hr_str_between(*digits, 1, digits->size);
    if (digits->size == 0) return 0;
    u32 digit = digits->bytes[0] - '0';
    *digits = hr_str_between(*digits, 1, digits->size);
    return digit;
}

HR_FN bool hr_digits_are_zeros(str digits) {
    while (digits.size > 0)
        if (hr_take_digit(&digits) != 0) return false;
    return true;
}

/* Rounds half to even. */
HR_SLOW_FN bool hr_parse_decimal(str text, u32 precision, u32 scale, i128 *out) {
    hr_numeral numeral;
    if (!hr_parse_numeral(text, &numeral) || numeral.vast) return false;
    i64 kept = numeral.digits.size == 0 ? -1 : numeral.exponent + scale;
    if (kept > precision) return false;
    u128 value = 0, limit = 1;
    for (i64 i = 0; i < kept; i++) value = value * 10 + hr_take_digit(&numeral.digits);
    u32 next = kept < 0 ? 0 : hr_take_digit(&numeral.digits);
    if (next > 5 || (next == 5 && (((u32)value & 1) || !hr_digits_are_zeros(numeral.digits)))) value++;
    for (u32 i = 0; i < precision; i++) limit *= 10;
    *out = numeral.negative ? -(i128)value : (i128)value;
    return value < limit;
}
