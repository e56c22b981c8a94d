/* Replacing and padding. Text that does not change is not copied. */
#pragma once

#include "kernels/functions/text_output.h"
#include "kernels/functions/text_search.h"

/* Replaces the first `limit` matches, or all of them if it is negative. */
HR_SLOW_FN str hr_replace_text(const hr_launch_state *launch, str text, str needle, str value, i64 limit) {
    hr_text_writer out = hr_new_text_writer();
    do {
        u32 copied = 0, from = 0;
        for (i64 count = 0; count != limit; count++) {
            u32 place = hr_find_text(text, needle, from);
            if (place == HR_NOWHERE) break;
            hr_put_text(&out, hr_str_between(text, copied, place));
            hr_put_text(&out, value);
            copied = place + needle.size;
            from = hr_after_match(text, place, needle.size);
        }
        if (from == 0) return text;
        hr_put_text(&out, hr_str_between(text, copied, text.size));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Inserts the character `fill` at byte `place`, as often as takes the text's `length` up to `wanted`. */
HR_SLOW_FN str hr_pad_text(const hr_launch_state *launch, str text, u32 place, u32 fill, u32 length, u64 wanted) {
    if (wanted <= length) return text;
    u64 count = wanted - length;
    hr_text_writer out = hr_new_text_writer();
    hr_put_char(&out, fill);
    out.size = count > HR_MAX_TEXT_SIZE ? count : text.size + count * out.size;
    if (hr_start_writing(&out, launch)) {
        hr_put_text(&out, hr_str(text.bytes, place));
        for (; count > 0; count--) hr_put_char(&out, fill);
        hr_put_text(&out, hr_str_between(text, place, text.size));
    }
    return hr_written_text(out);
}

/* The first character of `fill`, or a space if it has none. */
HR_FN u32 hr_fill_char(str fill) {
    u32 at = 0;
    return fill.size > 0 ? hr_next_char(fill, &at) : ' ';
}

HR_FN str hr_fill_with_zeros(const hr_launch_state *launch, str text, u32 length, u64 wanted) {
    bool has_sign = text.size > 0 && (text.bytes[0] == '-' || text.bytes[0] == '+');
    return hr_pad_text(launch, text, has_sign, '0', length, wanted);
}

/* One part of a list; *started says whether another came before. */
HR_FN void hr_put_separated(hr_text_writer *out, str separator, str part, bool *started) {
    if (*started) hr_put_text(out, separator);
    hr_put_text(out, part);
    *started = true;
}
