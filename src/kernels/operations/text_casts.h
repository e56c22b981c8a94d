/* Operations that print and parse numbers. `powers` holds the leading bits of the powers of ten. */
#pragma once

#include "kernels/functions/text_floats.h"
#include "kernels/functions/text_numbers.h"
#include "kernels/operations/operation.h"

HR_HEAVY_OPERATION str hr_op_check_utf8(str bytes, hr_failure *failed) {
    *failed = !hr_is_ascii(bytes) && !hr_is_utf8(bytes);
    return *failed ? hr_str(0, 0) : bytes;
}

HR_HEAVY_OPERATION str hr_op_print_boolean(const hr_launch_state *launch, bool value) {
    return hr_print_boolean(launch, value);
}

HR_HEAVY_OPERATION str hr_op_print_integer(const hr_launch_state *launch, i128 value) {
    return hr_print_integer(launch, (u64)value, value < 0);
}

HR_HEAVY_OPERATION str hr_op_print_decimal(const hr_launch_state *launch, i128 value, hr_fixed scale) {
    return hr_print_decimal(launch, value, (u32)scale);
}

HR_HEAVY_OPERATION str hr_op_print_float(const hr_launch_state *launch, hr_any value, str powers, hr_fixed is_f32) {
    return hr_print_float(launch, is_f32 ? (u32)value.low : value.low, is_f32 ? 23 : 52, is_f32 ? 8 : 11, powers);
}

HR_FN u64 hr_parse_whole(str text, u32 base, u32 shape, bool *failed) {
    bool is_signed = HR_FAMILY_OF(shape) == HR_HELD_SIGNED;
    u64 bits = 0;
    *failed = !hr_parse_integer(text, base, ~0ull >> (64 - 8 * HR_WIDTH_OF(shape) + is_signed), is_signed, &bits);
    return bits;
}

HR_HEAVY_OPERATION u64 hr_op_parse_integer(str text, hr_failure *failed, hr_fixed shape) {
    return hr_parse_whole(text, 10, (u32)shape, failed);
}

/* A base outside 2 to 36 fails, strict or not. */
HR_HEAVY_OPERATION u64 hr_op_parse_in_base(str text, u32 base, hr_validity *valid, hr_failure *failed, hr_fixed shape,
                                           hr_fixed is_strict) {
    bool is_bad;
    u64 bits = hr_parse_whole(text, base, (u32)shape, &is_bad);
    *failed = base - 2u > 34 || (is_bad && is_strict);
    *valid = !is_bad;
    return bits;
}

HR_HEAVY_OPERATION i128 hr_op_parse_decimal(str text, hr_failure *failed, hr_fixed precision, hr_fixed scale) {
    i128 value = 0;
    *failed = !hr_parse_decimal(text, (u32)precision, (u32)scale, &value);
    return *failed ? 0 : value;
}

HR_HEAVY_OPERATION hr_any hr_op_parse_float(str text, str powers, hr_failure *failed, hr_fixed is_f32) {
    u64 bits = 0;
    *failed = !hr_parse_float(text, is_f32 ? 23 : 52, is_f32 ? 8 : 11, powers, &bits);
    return hr_any_of_words(bits, 0);
}
