/* How a scalar function fails, and where it puts the text that it computes. */
#pragma once

#include "kernels/launch_abi.h"

HR_FN void hr_raise(const hr_launch_state *launch, u32 code) {
    if (hr_load_relaxed_u64(launch->failure) < code) hr_atomic_max_u64(launch->failure, code);
}

/* Raises, and gives true to the one thread that is to quote its value. */
HR_FN bool hr_raise_first(const hr_launch_state *launch, u32 code) {
    hr_raise(launch, code);
    return hr_load_relaxed_u64(&launch->quotation->code) == 0 &&
           hr_atomic_cas_u64(&launch->quotation->code, 0, code) == 0;
}

HR_FN void hr_raise_on_whole(const hr_launch_state *launch, u32 code, i128 value) {
    if (!hr_raise_first(launch, code)) return;
    launch->quotation->words[0] = (u64)value;
    launch->quotation->words[1] = (u64)((u128)value >> 64);
}

HR_FN void hr_raise_on_float(const hr_launch_state *launch, u32 code, f64 value) {
    hr_raise_on_whole(launch, code, hr_bits_of_f64(value));
}

HR_FN void hr_raise_on_text(const hr_launch_state *launch, u32 code, str text) {
    if (!hr_raise_first(launch, code)) return;
    launch->quotation->size = text.size;
    for (u32 i = 0; i < text.size && i < HR_QUOTED_BYTES; i++) ((u8 *)launch->quotation->words)[i] = text.bytes[i];
}

/* NULL when scratch space has run out. The caller then gives empty text, and the host discards the launch. */
HR_FN u8 *hr_scratch(const hr_launch_state *launch, u32 size) {
    u64 start = hr_atomic_add_u64(launch->scratch_used, size);
    return start + size <= launch->scratch_capacity ? launch->scratch + start : 0;
}
