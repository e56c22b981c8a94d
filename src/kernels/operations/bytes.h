/* Operations on bytes. */
#pragma once

#include "kernels/functions/encodings.h"
#include "kernels/operations/lists.h"

HR_HEAVY_OPERATION str hr_op_encode(const hr_launch_state *launch, str bytes, hr_fixed bits) {
    return hr_encode_bytes(launch, bytes, (u32)bits);
}

HR_HEAVY_OPERATION str hr_op_decode(const hr_launch_state *launch, str text, hr_failure *failed, hr_fixed bits) {
    return hr_decode_bytes(launch, text, (u32)bits, failed);
}

HR_OPERATION str hr_op_slice_bytes(str bytes, i64 offset, u64 length) {
    hr_range part = hr_op_list_slice(HR_RANGE(0, bytes.size), offset, length);
    return hr_str(bytes.bytes + hr_range_start(part), hr_range_length(part));
}

/* Null unless there are as many bytes as the number has. */
HR_OPERATION hr_any hr_op_reinterpret(str bytes, bool is_little_endian, hr_validity *valid, hr_fixed shape) {
    u64 word = hr_str_word(bytes, 0);
    *valid = bytes.size == HR_WIDTH_OF(shape);
    if (!is_little_endian) word = hr_byte_swap_u64(word) >> (64 - 8 * HR_WIDTH_OF(shape));
    return hr_any_of_words(hr_extend(word, (u32)shape), 0);
}

HR_HEAVY_OPERATION str hr_op_from_code_point(const hr_launch_state *launch, i128 code, hr_failure *failed) {
    *failed = code < 0 || code > 0x10FFFF || (u32)code - 0xD800 < 0x800;
    hr_text_writer out = hr_new_text_writer();
    do hr_put_char(&out, (u32)code & 0x1FFFFF);
    while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
