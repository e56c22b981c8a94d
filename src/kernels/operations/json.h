/* Operations on JSON. A value is a part of a checked document, with no space around it. */
#pragma once

#include "kernels/functions/json_values.h"
#include "kernels/functions/spans.h"
#include "kernels/operations/operation.h"

/* Where its value lies; null if it is malformed. It fails where the answer depends on the parser. */
HR_HEAVY_OPERATION u64 hr_op_json_check(str text, hr_validity *valid, hr_failure *failed, hr_fixed refuses_disputed) {
    str value = text;
    hr_json_verdict verdict = hr_check_json(text, &value);
    *failed = verdict == HR_JSON_VAST || (verdict == HR_JSON_DISPUTED && !refuses_disputed);
    *valid = verdict == HR_JSON_SOUND || *failed;
    u32 start = (u32)(value.bytes - text.bytes);
    return *failed ? 0 : HR_RANGE(start, start + value.size);
}

HR_OPERATION str hr_op_json_value(str text, u64 range) {
    return hr_str(text.bytes + hr_range_start(range), hr_range_length(range));
}

/* Null for a null. It fails unless the value starts with one of `firsts`. */
HR_OPERATION str hr_op_json_expect(str value, str firsts, hr_validity *valid, hr_failure *failed) {
    u32 first = hr_json_is_number(value) ? '0' : hr_byte_at(value, 0);
    *valid = first != 'n' && value.size > 0; /* a check that has failed gives an empty text */
    *failed = *valid;
    for (u32 i = 0; i < firsts.size; i++)
        if (firsts.bytes[i] == first) *failed = false;
    return value;
}

/* The last of that name. */
HR_HEAVY_OPERATION str hr_op_json_member(str value, str name, hr_validity *valid) {
    str found = hr_str(0, 0);
    for (hr_json_entry entry = hr_json_before_entries(0);
         hr_byte_at(value, 0) == '{' && hr_json_next_entry(value, true, &entry);)
        if (hr_json_key_is(entry.key, hr_json_has_escapes(entry.key), name))
            found = hr_str_between(value, entry.start, entry.end);
    *valid = found.size > 0;
    return found;
}

/* A negative index counts from the end, and stops at the first item. */
HR_HEAVY_OPERATION str hr_op_json_item(str value, i64 index, hr_validity *valid) {
    hr_json_entry entry = hr_json_before_entries(0);
    *valid = hr_byte_at(value, 0) == '[';
    if (*valid && index < 0) {
        while (index < 0x7FFFFFFF && hr_json_next_entry(value, false, &entry)) index++;
        entry = hr_json_before_entries(0);
    }
    for (; *valid && (*valid = hr_json_next_entry(value, false, &entry)) && index > 0;) index--;
    return hr_str_between(value, entry.start, entry.end);
}

/* The spans of the first members of some names, in one pass. `names` starts with the UInt32 places in itself where each
 * starts, and the last ends. Members usually come in the names' order, so a search starts after the latest match. */
HR_HEAVY_OPERATION str hr_op_json_members(const hr_launch_state *launch, str value, str names) {
    const u32 *bounds = (const u32 *)names.bytes;
    u32 count = bounds[0] / sizeof(u32) - 1, next = 0;
    hr_text_writer out = hr_new_text_writer();
    out.size = (u64)count * HR_SPAN_BYTES;
    if (!hr_start_writing(&out, launch)) return hr_written_text(out);
    for (u32 i = 0; i < count; i++) hr_put_span(&out, 1, 0);
    str spans = hr_written_text(out);
    hr_json_entry entry = hr_json_before_entries(0);
    for (u32 left = count; left > 0 && hr_json_next_entry(value, true, &entry);) {
        bool has_escapes = hr_json_has_escapes(entry.key), is_found = false;
        for (u32 tried = 0; tried < count && !is_found; tried++) {
            is_found = hr_json_key_is(entry.key, has_escapes, hr_str_between(names, bounds[next], bounds[next + 1]));
            out.size = next * HR_SPAN_BYTES;
            next = next + 1 < count ? next + 1 : 0;
        }
        if (!is_found || hr_str_word(spans, (u32)out.size) >> 32) continue;
        hr_put_span(&out, entry.start, entry.end);
        left--;
    }
    return spans;
}

/* The spans of an array's items. Any other value is its own only item. */
HR_HEAVY_OPERATION str hr_op_json_items(const hr_launch_state *launch, str value) {
    bool is_array = hr_byte_at(value, 0) == '[';
    hr_text_writer out = hr_new_text_writer();
    do {
        if (!is_array) hr_put_span(&out, 0, value.size);
        for (hr_json_entry entry = hr_json_before_entries(0); is_array && hr_json_next_entry(value, false, &entry);)
            hr_put_span(&out, entry.start, entry.end);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* A string's text, null for a null, and any other value compacted. */
HR_HEAVY_OPERATION str hr_op_json_text(const hr_launch_state *launch, str value, str powers, hr_validity *valid,
                                       hr_failure *failed, hr_fixed takes_only_short) {
    u32 first = hr_byte_at(value, 0);
    *valid = first != 'n';
    *failed = false;
    if (first == '"') return hr_json_unescape(launch, value);
    if (first == 'n' || first == 't' || first == 'f' || hr_json_stays_whole(value)) return value;
    return hr_json_compact(launch, value, powers, takes_only_short != 0, failed);
}

/* A scalar as Rust displays it. */
HR_HEAVY_OPERATION str hr_op_json_to_text(const hr_launch_state *launch, str value, str powers) {
    if (hr_byte_at(value, 0) == '"') return hr_json_unescape(launch, value);
    if (!hr_json_is_number(value)) return value;
    if (!hr_json_is_whole(value)) return hr_print_plain_float(launch, hr_json_f64_bits(value, powers), powers);
    return hr_str_word(value, 0) == 0x302D /* -0 */ ? hr_str_between(value, 1, 2) : value;
}

/* A number with no fraction, or a Boolean's 0 or 1. Null if it does not fit. */
HR_HEAVY_OPERATION u64 hr_op_json_to_integer(str value, str powers, hr_validity *valid, hr_fixed shape) {
    bool is_signed = HR_FAMILY_OF(shape) == HR_HELD_SIGNED, is_negative = hr_byte_at(value, 0) == '-';
    u64 magnitude = hr_byte_at(value, 0) == 't', greatest = ~0ull >> (64 - 8 * HR_WIDTH_OF(shape) + is_signed);
    str digits = hr_str_between(value, is_negative, value.size);
    *valid = true;
    if (hr_json_is_whole(value)) {
        *valid = hr_parse_integer(digits, 10, ~0ull, false, &magnitude);
    } else if (hr_json_is_number(value)) {
        f64 number = hr_f64_of_bits(hr_json_f64_bits(digits, powers));
        *valid = number >= 0 && number < 18446744073709551616.0;
        magnitude = *valid ? (u64)number : 0;
    }
    if (magnitude > (!is_negative ? greatest : is_signed ? greatest + 1 : 0)) *valid = false;
    return is_negative ? 0 - magnitude : magnitude;
}

/* What is not whole becomes a Float64 first. */
HR_HEAVY_OPERATION hr_any hr_op_json_to_float(str value, str powers, hr_fixed is_f32) {
    f64 number = hr_byte_at(value, 0) == 't';
    bool is_whole = hr_json_is_whole(value);
    if (hr_json_is_number(value) && hr_str_word(value, 0) != 0x302D /* -0 */) {
        u64 bits = 0;
        hr_parse_float(value, is_f32 && is_whole ? 23 : 52, is_f32 && is_whole ? 8 : 11, powers, &bits);
        if (is_f32 && is_whole) return hr_any_of_words(bits, 0);
        number = hr_f64_of_bits(bits);
    }
    return is_f32 ? hr_any_of_f32((f32)number) : hr_any_of_f64(number);
}

HR_HEAVY_OPERATION str hr_op_json_quote(const hr_launch_state *launch, str text) {
    hr_text_writer out = hr_new_text_writer();
    do hr_put_json_string(&out, text, false);
    while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
