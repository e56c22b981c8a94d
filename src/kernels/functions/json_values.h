/* Checked JSON values as text and as numbers, and text as JSON. */
#pragma once

#include "kernels/functions/json_syntax.h"
#include "kernels/functions/text_floats.h"

HR_FN str hr_json_inside(str string) {
    return string.size < 2 ? hr_str(0, 0) : hr_str_between(string, 1, string.size - 1);
}

HR_SLOW_FN str hr_json_unescape(const hr_launch_state *launch, str string) {
    str inside = hr_json_inside(string);
    if (!hr_json_has_escapes(inside)) return inside;
    hr_text_writer out = hr_new_text_writer();
    do {
        for (u32 at = 0; at < inside.size;) hr_put_char(&out, hr_json_next_char(inside, &at) & 0x1FFFFF);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Quotes `text`, which may itself be the inside of a string, with the fewest escapes. */
HR_SLOW_FN void hr_put_json_string(hr_text_writer *out, str text, bool is_escaped) {
    hr_put_byte(out, '"');
    for (u32 at = 0; at < text.size;) {
        u32 plain = hr_json_next_special(text, at);
        hr_put_text(out, hr_str_between(text, at, plain));
        if ((at = plain) == text.size) break;
        u32 code = is_escaped ? hr_json_next_char(text, &at) & 0x1FFFFF : text.bytes[at++];
        u32 letter = code - 8 < 6 ? (u8)(0x7266006E7462ull /* btn fr */ >> 8 * (code - 8)) : 0;
        if (code < ' ' || code == '"' || code == '\\') hr_put_byte(out, '\\');
        if (letter || code >= ' ') {
            hr_put_char(out, letter ? letter : code);
        } else {
            hr_put_packed(out, 0x303075 /* u00 */ | hr_hex_char(code >> 4) << 24 | (u64)hr_hex_char(code & 15) << 32);
        }
    }
    hr_put_byte(out, '"');
}

HR_FN bool hr_json_is_number(str value) {
    u32 first = hr_byte_at(value, 0);
    return first == '-' || first - '0' < 10;
}

/* Whether a number has neither a fraction nor an exponent. */
HR_FN bool hr_json_is_whole(str number) {
    u32 at = hr_byte_at(number, 0) == '-';
    hr_skip_digits(number, &at);
    return at == number.size;
}

HR_FN u64 hr_json_f64_bits(str number, str powers) {
    u64 bits = 0;
    hr_parse_float(number, 52, 11, powers, &bits);
    return bits;
}

/* A float's digits with no exponent, and with no point if it is whole. */
HR_SLOW_FN str hr_print_plain_float(const hr_launch_state *launch, u64 bits, str powers) {
    hr_printed_float number = hr_float_to_print(bits, 52, 11, powers);
    hr_text_writer out = hr_new_text_writer();
    do {
        if (number.is_negative) hr_put_byte(&out, '-');
        if (number.power < 0) {
            hr_put_float_digits(&out, number.digits, number.power, HR_LEAST_FLOAT_POWER, HR_GREATEST_FLOAT_POWER);
        } else {
            hr_put_digits(&out, number.digits, 1);
            for (i32 i = 0; i < number.power; i++) hr_put_byte(&out, '0');
        }
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Whether it is an integer that 64 bits hold, and not a negative zero. */
HR_FN bool hr_json_stays_whole(str number) {
    bool is_negative = hr_byte_at(number, 0) == '-';
    u64 bits = 0;
    return hr_parse_integer(number, 10, ~0ull >> is_negative, is_negative, &bits) && (bits != 0 || !is_negative);
}

/* Whether one multiplication or division of floats converts it exactly. */
HR_FN bool hr_json_is_short(str number) {
    hr_numeral numeral;
    return hr_parse_numeral(number, &numeral) && numeral.digits.size <= 15 && numeral.exponent > -7 &&
           numeral.exponent < 22;
}

enum { HR_JSON_COMPARED_KEYS = 256 };

/* True also where that would be slow to tell. */
HR_SLOW_FN bool hr_json_may_repeat_keys(str text, u32 at) {
    u64 seen = 0;
    hr_json_entry entry = hr_json_before_entries(at);
    for (u32 count = 0; hr_json_next_entry(text, true, &entry); count++) {
        if (count == HR_JSON_COMPARED_KEYS) return true;
        u32 hash = 0;
        for (u32 i = 0; i < entry.key.size;) hash = (hash + hr_json_next_char(entry.key, &i)) * 0x9E3779B1u;
        hr_json_entry earlier = hr_json_before_entries(at);
        for (u32 i = 0; i < count && (seen >> (hash >> 26) & 1) && hr_json_next_entry(text, true, &earlier); i++) {
            u32 left = 0, right = 0;
            bool is_same = true;
            while (is_same && left < earlier.key.size && right < entry.key.size)
                is_same = hr_json_next_char(earlier.key, &left) == hr_json_next_char(entry.key, &right);
            if (is_same && left >= earlier.key.size && right >= entry.key.size) return true;
        }
        seen |= 1ull << (hash >> 26);
    }
    return false;
}

/* The value as serde_json writes it: with no space, the fewest escapes, and the shortest floats. *is_unsure is set if
 * an object may repeat a key, or under `takes_only_short` if a float is not short. */
HR_SLOW_FN str hr_json_compact(const hr_launch_state *launch, str value, str powers, bool takes_only_short,
                               bool *is_unsure) {
    hr_text_writer out = hr_new_text_writer();
    do {
        for (u32 at = 0, end; (at = hr_json_skip_space(value, at)) < value.size; at = end) {
            u32 byte = value.bytes[at];
            bool is_mark = byte == ',' || byte == ':' || (byte | 32) == '{' || (byte | 32) == '}';
            end = is_mark ? at + 1 : hr_json_end_of_scalar(value, at);
            str token = hr_str_between(value, at, end);
            if (byte == '{' && !out.bytes && hr_json_may_repeat_keys(value, at)) *is_unsure = true;
            if (byte == '"') {
                hr_put_json_string(&out, hr_json_inside(token), true);
            } else if (hr_json_is_number(token) && !hr_json_stays_whole(token)) {
                if (takes_only_short && !hr_json_is_short(token)) *is_unsure = true;
                hr_put_float(&out, hr_float_to_print(hr_json_f64_bits(token, powers), 52, 11, powers));
            } else {
                hr_put_text(&out, token);
            }
        }
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
