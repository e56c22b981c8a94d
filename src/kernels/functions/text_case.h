/* Changing case, with Unicode's full mappings. The tables are those of unicode_abi.h. */
#pragma once

#include "kernels/functions/text_output.h"
#include "kernels/functions/unicode_abi.h"

HR_SLOW_FN u32 hr_char_properties(str properties, u32 code) {
    const u32 *runs = (const u32 *)properties.bytes;
    return runs[hr_last_at_most(runs, properties.size / 4, 1, ((code + 1) << HR_CHAR_PROPERTY_BITS) - 1)];
}

HR_SLOW_FN void hr_put_mapped(hr_text_writer *out, str mapping, u32 code) {
    u32 count = mapping.size / sizeof(hr_case_run);
    u32 index = hr_last_at_most((const u32 *)mapping.bytes, count, sizeof(hr_case_run) / 4, code);
    const hr_case_run *run = (const hr_case_run *)mapping.bytes + index;
    bool changes = code >= run->first && code <= run->last && ((code - run->first) & (run->step - 1)) == 0;
    hr_put_char(out, changes ? code + (u32)run->shift : code);
    for (u32 i = 0; changes && i < 2 && run->extra[i]; i++) hr_put_char(out, run->extra[i]);
}

/* Flips the case of the 26 letters from `first`. */
HR_FN str hr_flip_ascii_case(const hr_launch_state *launch, str text, u32 first) {
    u8 *bytes = hr_scratch(launch, text.size);
    if (!bytes) return hr_str(text.bytes, 0);
    for (u32 at = 0; at < text.size; at++) {
        u32 byte = text.bytes[at];
        bytes[at] = (u8)(byte - first < 26 ? byte ^ 32 : byte);
    }
    return hr_str(bytes, text.size);
}

HR_SLOW_FN str hr_uppercase(const hr_launch_state *launch, str text, str upper) {
    if (hr_is_ascii(text)) return hr_flip_ascii_case(launch, text, 'a');
    hr_text_writer out = hr_new_text_writer();
    do
        for (u32 at = 0; at < text.size;) hr_put_mapped(&out, upper, hr_next_char(text, &at));
    while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Whether the first character that case does not ignore, going one way from `at`, has case. */
HR_FN bool hr_meets_cased(str text, u32 at, bool forwards, str properties) {
    while (forwards ? at < text.size : at > 0) {
        u32 found = hr_char_properties(properties, forwards ? hr_next_char(text, &at) : hr_previous_char(text, &at));
        if (!(found & HR_CHAR_CASE_IGNORABLE)) return (found & HR_CHAR_CASED) != 0;
    }
    return false;
}

/* Lowers the character at `start`. A capital sigma has a form of its own at the end of a word. */
HR_SLOW_FN void hr_put_lowered(hr_text_writer *out, str text, u32 start, str lower, str properties) {
    u32 end = start, code = hr_next_char(text, &end);
    if (code == 0x3A3 && hr_meets_cased(text, start, false, properties) && !hr_meets_cased(text, end, true, properties))
        code = 0x3C2;
    hr_put_mapped(out, lower, code);
}

/* With `blockwise`, a sigma cannot see the whole 16-byte blocks of ASCII that start the text. */
HR_SLOW_FN str hr_lowercase(const hr_launch_state *launch, str text, bool blockwise, str lower, str properties) {
    if (hr_is_ascii(text)) return hr_flip_ascii_case(launch, text, 'A');
    u32 hidden = 0;
    while (blockwise && text.size - hidden >= 16 && hr_is_ascii(hr_str(text.bytes + hidden, 16))) hidden += 16;
    str rest = hr_str_between(text, hidden, text.size);
    hr_text_writer out = hr_new_text_writer();
    do {
        for (u32 at = 0; at < hidden; at++) hr_put_mapped(&out, lower, text.bytes[at]);
        for (u32 at = 0; at < rest.size; hr_next_char(rest, &at)) hr_put_lowered(&out, rest, at, lower, properties);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Maps with `initial` each character that does not follow a letter, and lowers the others. */
HR_SLOW_FN str hr_titlecase(const hr_launch_state *launch, str text, str initial, str lower, str properties) {
    hr_text_writer out = hr_new_text_writer();
    do {
        bool in_word = false;
        for (u32 at = 0; at < text.size;) {
            u32 start = at, code = hr_next_char(text, &at);
            bool is_letter = (code | 32) - 'a' < 26;
            if (code < 0x80)
                hr_put_byte(&out, !is_letter ? code : in_word ? code | 32 : code & ~32u);
            else if (in_word)
                hr_put_lowered(&out, text, start, lower, properties);
            else
                hr_put_mapped(&out, initial, code);
            in_word = code < 0x80 ? is_letter : (hr_char_properties(properties, code) & HR_CHAR_ALPHABETIC) != 0;
        }
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
