/* Parts of a text. Each points into its input. */
#pragma once

#include "kernels/functions/utf8.h"

HR_FN str hr_first_chars(str text, u64 count) {
    return hr_str(text.bytes, hr_size_of_chars(text, count));
}

HR_FN str hr_without_first_chars(str text, u64 count) {
    return hr_str_between(text, hr_size_of_chars(text, count), text.size);
}

/* A negative offset counts from the end; what then lies before the start still uses up `length`. */
HR_FN str hr_slice_chars(str text, i64 offset, u64 length) {
    if (offset < 0) offset += hr_count_chars(text);
    if (offset < 0) {
        u64 missing = 0 - (u64)offset;
        length = length > missing ? length - missing : 0;
        offset = 0;
    }
    return hr_first_chars(hr_without_first_chars(text, (u64)offset), length);
}

/* A negative count says how many to leave out. */
HR_FN str hr_head_chars(str text, i64 count) {
    if (count < 0) count += hr_count_chars(text);
    return hr_first_chars(text, count < 0 ? 0 : (u64)count);
}

HR_FN str hr_tail_chars(str text, i64 count) {
    if (count < 0) return hr_without_first_chars(text, 0 - (u64)count);
    i64 skipped = hr_count_chars(text) - count;
    return hr_without_first_chars(text, skipped < 0 ? 0 : (u64)skipped);
}

/* With no set, whitespace is stripped. */
HR_FN bool hr_is_stripped(u32 code, str set, bool has_set) {
    if (!has_set) return hr_is_space(code);
    for (u32 at = 0; at < set.size;)
        if (hr_next_char(set, &at) == code) return true;
    return false;
}

HR_FN str hr_strip_start(str text, str set, bool has_set) {
    u32 start = 0;
    for (u32 at = 0; at < text.size && hr_is_stripped(hr_next_char(text, &at), set, has_set);) start = at;
    return hr_str_between(text, start, text.size);
}

HR_FN str hr_strip_end(str text, str set, bool has_set) {
    for (u32 at = text.size; at > 0 && hr_is_stripped(hr_previous_char(text, &at), set, has_set);) text.size = at;
    return text;
}
