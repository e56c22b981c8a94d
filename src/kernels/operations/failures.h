/* The operations that follow one that has failed. */
#pragma once

#include "kernels/launch_abi.h"
#include "kernels/operations/operation.h"

HR_FN void hr_raise(const hr_launch_state *launch, u32 code) {
    if (hr_load_relaxed_u64(launch->failure) < code) hr_atomic_max_u64(launch->failure, code);
}

/* The first thread to come also quotes its value. */
HR_SLOW_FN void hr_raise_on_value(const hr_launch_state *launch, u32 code, hr_any value, u32 shape) {
    hr_quotation *quotation = launch->quotation;
    hr_raise(launch, code);
    if (hr_load_relaxed_u64(&quotation->code) != 0 || hr_atomic_cas_u64(&quotation->code, 0, code) != 0) return;
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT) {
        str text = hr_str_of_any(value);
        quotation->size = text.size;
        for (u32 i = 0; i < text.size && i < HR_QUOTED_BYTES; i++) ((u8 *)quotation->words)[i] = text.bytes[i];
        return;
    }
    bool is_float = HR_FAMILY_OF(shape) == HR_HELD_FLOAT;
    value = is_float ? hr_any_of_f64(hr_as_float(value, shape)) : hr_any_of_i128(hr_as_whole(value, shape));
    quotation->words[0] = value.low;
    quotation->words[1] = value.high;
}

HR_OPERATION void hr_op_raise(const hr_launch_state *launch, bool applies, hr_fixed code) {
    if (applies) hr_raise(launch, (u32)code);
}

HR_OPERATION void hr_op_raise_quoting(const hr_launch_state *launch, bool applies, hr_any value, hr_fixed code,
                                      hr_fixed shape) {
    if (applies) hr_raise_on_value(launch, (u32)code, value, (u32)shape);
}
