/* Operations that convert among the types that are not text. */
#pragma once

#include "kernels/functions/calendar.h"
#include "kernels/functions/float.h"
#include "kernels/operations/operation.h"

/* Each of these two takes the type of its result, as any operation's does. */
HR_OPERATION i128 hr_op_whole(i128 value) {
    return value;
}

HR_OPERATION f64 hr_op_float(f64 value) {
    return value;
}

HR_OPERATION bool hr_op_whole_is_not_zero(i128 value) {
    return value != 0;
}

HR_OPERATION bool hr_op_float_is_not_zero(f64 value) {
    return value != 0;
}

/* `greatest` is unsigned. */
HR_OPERATION u64 hr_op_whole_within(i128 value, hr_failure *failed, hr_fixed least, hr_fixed greatest) {
    *failed = value < least || value > (i128)(u64)greatest;
    return *failed ? 0 : (u64)value;
}

HR_OPERATION u32 hr_op_copies(i64 count, hr_has has, hr_failure *failed) {
    *failed = has && count > 0xFFFFFFFFll;
    return has && count > 0 ? (u32)count : 0;
}

HR_OPERATION f32 hr_op_whole_to_f32(u64 value, hr_fixed is_signed) {
    return is_signed ? (f32)(i64)value : (f32)value;
}

HR_OPERATION f64 hr_op_whole_to_f64(u64 value, hr_fixed is_signed) {
    return is_signed ? (f64)(i64)value : (f64)value;
}

HR_OPERATION u64 hr_op_saturate(f64 value, hr_fixed bits, hr_fixed is_signed) {
    return hr_float_saturate(value, (i32)bits, is_signed != 0);
}

HR_OPERATION u64 hr_op_float_to_whole(f64 value, hr_failure *failed, hr_fixed bits, hr_fixed is_signed) {
    *failed = !hr_float_fits(value, (i32)bits, is_signed != 0);
    return *failed ? 0 : hr_op_saturate(value, bits, is_signed);
}

HR_OPERATION i64 hr_op_coarsen(i64 ticks, hr_fixed divisor, hr_fixed rounds_down) {
    return rounds_down ? hr_floor_divide(ticks, divisor) : hr_quotient(ticks, divisor);
}

HR_OPERATION i64 hr_op_refine(i64 ticks, hr_failure *failed, hr_fixed factor) {
    *failed = !hr_product_fits(ticks, factor);
    return *failed ? 0 : ticks * factor;
}

HR_OPERATION i64 hr_op_time_of_day(i64 instant, hr_fixed per_day) {
    return hr_time_of_day(instant, per_day);
}
