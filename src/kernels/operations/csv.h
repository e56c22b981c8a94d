/* Operations on the records of CSV files. A quote of zero is none. */
#pragma once

#include "kernels/functions/spans.h"
#include "kernels/operations/operation.h"

/* The next of either byte, or the end. */
HR_FN u32 hr_find_either(str text, u32 at, u32 one, u32 other) {
    for (; at < text.size; at += 8) {
        u64 word = hr_str_word(text, at), marks = hr_bytes_equal_to(word, one) | hr_bytes_equal_to(word, other);
        if (marks) return at + hr_trailing_zeros_u64(marks) / 8; /* a zero is found at the end */
    }
    return text.size;
}

/* Past the record if a quote is not closed. A field that is not quoted stops at a quote. */
HR_FN u32 hr_csv_end_of_field(str record, u32 at, u32 separator, u32 quote) {
    if (!quote || at == record.size || record.bytes[at] != quote)
        return hr_find_either(record, at, separator, quote ? quote : separator);
    do at = hr_find_either(record, at + 1, quote, quote) + 1;
    while (at < record.size && record.bytes[at] == quote);
    return at;
}

/* The spans of the fields whose byte in `wanted` is not zero, `count` in all, with their quotes. It fails unless the
 * record is as RFC 4180 has it, with a field for each of those bytes. */
HR_HEAVY_OPERATION str hr_op_csv_fields(const hr_launch_state *launch, str record, str wanted, u32 count, u32 separator,
                                        u32 quote, hr_failure *failed) {
    hr_text_writer out = hr_new_text_writer();
    out.size = (u64)count * HR_SPAN_BYTES;
    *failed = false;
    if (!hr_start_writing(&out, launch)) return hr_written_text(out);
    record.size -= record.size > 0 && record.bytes[record.size - 1] == '\r';
    *failed = record.size == 0;
    for (u32 field = 0, at = 0; field < wanted.size && !*failed; field++) {
        u32 end = hr_csv_end_of_field(record, at, separator, quote);
        *failed = field + 1 == wanted.size ? end != record.size : end >= record.size || record.bytes[end] != separator;
        *failed = *failed || (end > at && record.bytes[end - 1] == '\r');
        if (wanted.bytes[field] && !*failed) hr_put_span(&out, at, end);
        at = end + 1;
    }
    return hr_written_text(out);
}

HR_HEAVY_OPERATION str hr_op_csv_unquote(const hr_launch_state *launch, str field, u32 quote) {
    if (field.size < 2 || field.bytes[0] != quote) return field;
    str inside = hr_str_between(field, 1, field.size - 1);
    if (hr_find_either(inside, 0, quote, quote) == inside.size) return inside;
    hr_text_writer out = hr_new_text_writer();
    do {
        for (u32 at = 0; at < inside.size; at += 1 + (inside.bytes[at] == quote)) hr_put_byte(&out, inside.bytes[at]);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Quoted only if it is empty, or holds the separator, the quote or a line end. */
HR_HEAVY_OPERATION str hr_op_csv_quote(const hr_launch_state *launch, str text, u32 separator, u32 quote) {
    if (text.size && hr_find_either(text, 0, separator, quote) == text.size &&
        hr_find_either(text, 0, '\n', '\r') == text.size)
        return text;
    hr_text_writer out = hr_new_text_writer();
    do {
        hr_put_byte(&out, quote);
        for (u32 at = 0; at < text.size; at++) {
            if (text.bytes[at] == quote) hr_put_byte(&out, quote);
            hr_put_byte(&out, text.bytes[at]);
        }
        hr_put_byte(&out, quote);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
