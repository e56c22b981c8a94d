/* Operations on decimals. A pad is a number of zeros that an operand lacks for the common scale. */
#pragma once

#include "kernels/functions/decimal.h"
#include "kernels/operations/logic.h"

HR_OPERATION i128 hr_op_fit_decimal(i128 value, hr_failure *failed, hr_fixed precision) {
    *failed = !hr_decimal_fits(value, (u32)precision);
    return *failed ? 0 : value;
}

HR_OPERATION i128 hr_op_pad_decimal(i128 value, hr_fixed zeros) {
    return hr_decimal_pad(value, (u32)zeros);
}

HR_OPERATION i128 hr_op_pad_decimal_within(i128 value, hr_failure *failed, hr_fixed zeros, hr_fixed precision) {
    return hr_decimal_pad(hr_op_fit_decimal(value, failed, precision - zeros), (u32)zeros);
}

HR_HEAVY_OPERATION i128 hr_op_drop_digits(i128 value, hr_fixed digits) {
    return hr_decimal_drop(value, (u32)digits, HR_HALF_TO_EVEN);
}

HR_HEAVY_OPERATION i128 hr_op_drop_digits_within(i128 value, hr_failure *failed, hr_fixed digits, hr_fixed precision) {
    return hr_op_fit_decimal(hr_op_drop_digits(value, digits), failed, precision);
}

HR_HEAVY_OPERATION i128 hr_op_float_to_decimal(f64 value, hr_failure *failed, hr_fixed scale, hr_fixed precision) {
    return hr_op_fit_decimal(hr_decimal_of_f64(value, (u32)scale), failed, precision);
}

HR_HEAVY_OPERATION f64 hr_op_decimal_to_float(i128 value, hr_fixed scale, hr_fixed for_f32) {
    return hr_decimal_to_float(value, (u32)scale, for_f32 != 0);
}

HR_HEAVY_OPERATION f64 hr_op_decimal_to_rough_float(i128 value, hr_fixed scale) {
    return hr_decimal_to_rough_float(value, (u32)scale);
}

HR_HEAVY_OPERATION bool hr_op_compare_decimals(i128 a, i128 b, hr_fixed orders, hr_fixed a_pad, hr_fixed b_pad) {
    i32 order = hr_decimal_compare(a, (u32)a_pad, b, (u32)b_pad);
    return hr_order_is_among(order < 0, 0 < order, orders);
}

HR_HEAVY_OPERATION i128 hr_op_add_decimals(i128 a, i128 b, hr_fixed a_pad, hr_fixed b_pad, hr_fixed subtracts) {
    return subtracts ? hr_decimal_subtract(a, (u32)a_pad, b, (u32)b_pad) : hr_decimal_add(a, (u32)a_pad, b, (u32)b_pad);
}

HR_HEAVY_OPERATION i128 hr_op_multiply_decimals(i128 a, i128 b, hr_fixed dropped) {
    return hr_decimal_multiply(a, b, (u32)dropped);
}

HR_HEAVY_OPERATION i128 hr_op_divide_decimals(i128 a, i128 b, hr_fixed zeros) {
    return hr_decimal_divide(a, b, (u32)zeros);
}

HR_HEAVY_OPERATION i128 hr_op_floor_divide_decimals(i128 a, i128 b, hr_fixed a_pad, hr_fixed b_pad, hr_fixed scale) {
    return hr_decimal_floor_divide(a, (u32)a_pad, b, (u32)b_pad, (u32)scale);
}

HR_HEAVY_OPERATION i128 hr_op_decimal_modulo(i128 a, i128 b, hr_fixed a_pad, hr_fixed b_pad) {
    return hr_decimal_modulo(a, (u32)a_pad, b, (u32)b_pad);
}

HR_OPERATION i128 hr_op_decimal_sign(i128 value, hr_fixed scale) {
    return hr_decimal_pad((i32)(value > 0) - (i32)(value < 0), (u32)scale);
}

HR_HEAVY_OPERATION i128 hr_op_round_decimal(i128 value, u32 dropped, hr_fixed rounding) {
    return hr_decimal_round(value, dropped, (hr_rounding)rounding);
}

HR_HEAVY_OPERATION i128 hr_op_round_decimal_significant(i128 value, i32 digits) {
    return hr_decimal_round_significant(value, digits);
}
