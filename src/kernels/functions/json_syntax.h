/* JSON's tokens, and the check of a whole document. What walks a value takes it to have passed that check; on other
 * text it gives nonsense, but ends, and reads nothing outside the text. */
#pragma once

#include "kernels/functions/encodings.h"
#include "kernels/functions/text_numbers.h"
#include "kernels/functions/text_search.h"

typedef enum {
    HR_JSON_SOUND,
    HR_JSON_MALFORMED,
    HR_JSON_DISPUTED, /* some parsers take it: no value or several, half a surrogate pair, great depth, or junk after a
                         long number */
    HR_JSON_VAST      /* it has a number that some parsers cannot hold */
} hr_json_verdict;

enum { HR_JSON_DEPTH = 128, HR_JSON_LONG_DIGITS = 18, HR_JSON_WHOLE_DIGITS = 38, HR_JSON_EXPONENT = 308 };

/* Zero past the end. */
HR_FN u32 hr_byte_at(str text, u32 at) {
    return at < text.size ? text.bytes[at] : 0;
}

HR_FN u32 hr_json_skip_space(str text, u32 at) {
    for (u32 byte; (byte = hr_byte_at(text, at)) <= ' ' && (0x100002600ull >> byte & 1);) at++;
    return at;
}

/* The next quote, backslash or control character, or else the end. A borrow marks only bytes after a true mark. */
HR_FN u32 hr_json_next_special(str text, u32 at) {
    for (;; at += 8) {
        u64 word = hr_str_word(text, at), quotes = word ^ '"' * HR_EACH_BYTE, slashes = word ^ '\\' * HR_EACH_BYTE;
        u64 marks = ((quotes - HR_EACH_BYTE) | (slashes - HR_EACH_BYTE) | (word - ' ' * HR_EACH_BYTE)) & ~word;
        if (marks & HR_HIGH_BITS) return at + hr_trailing_zeros_u64(marks & HR_HIGH_BITS) / 8;
    }
}

#define HR_JSON_NO_CHAR 0xFFFFFFFFu

/* The UTF-16 unit of the escape at *at, which moves past it. */
HR_FN u32 hr_json_read_escape(str text, u32 *at) {
    u32 letter = hr_byte_at(text, *at + 1), unit = 0;
    *at += 2;
    if (letter == '"' || letter == '\\' || letter == '/') return letter;
    if (letter != 'u')
        return letter == 'b'   ? 8
               : letter == 't' ? 9
               : letter == 'n' ? 10
               : letter == 'f' ? 12
               : letter == 'r' ? 13
                               : HR_JSON_NO_CHAR;
    for (u32 i = 0; i < 4; i++) {
        u32 digit = hr_hex_digit(hr_byte_at(text, (*at)++));
        if (digit == HR_NO_DIGIT) return HR_JSON_NO_CHAR;
        unit = unit * 16 + digit;
    }
    return unit;
}

/* The character at *at within a string, escaped or not. It is a surrogate only if that has no partner. */
HR_SLOW_FN u32 hr_json_next_char(str text, u32 *at) {
    if (text.bytes[*at] != '\\') return hr_next_char(text, at);
    u32 high = hr_json_read_escape(text, at);
    if (high - 0xD800 >= 0x400 || hr_byte_at(text, *at) != '\\') return high;
    u32 low = hr_json_read_escape(text, at);
    return low - 0xDC00 < 0x400 ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00) : high;
}

HR_FN hr_json_verdict hr_json_check_string(str text, u32 *at) {
    for (++*at; hr_byte_at(text, *at = hr_json_next_special(text, *at)) == '\\';) {
        u32 code = hr_json_next_char(text, at);
        if (code == HR_JSON_NO_CHAR) return HR_JSON_MALFORMED;
        if (code - 0xD800 < 0x800) return HR_JSON_DISPUTED;
    }
    return hr_byte_at(text, (*at)++) == '"' ? HR_JSON_SOUND : HR_JSON_MALFORMED;
}

HR_FN u32 hr_skip_digits(str text, u32 *at) {
    u32 start = *at;
    while (hr_byte_at(text, *at) - '0' < 10) ++*at;
    return *at - start;
}

HR_FN hr_json_verdict hr_json_check_number(str text, u32 *at) {
    *at += hr_byte_at(text, *at) == '-';
    u32 first = hr_byte_at(text, *at), digits = hr_skip_digits(text, at), exponent = 0, after_whole = *at;
    if (digits == 0 || (first == '0' && digits > 1)) return HR_JSON_MALFORMED;
    if (hr_byte_at(text, *at) == '.') {
        ++*at;
        if (hr_skip_digits(text, at) == 0) return HR_JSON_MALFORMED;
    }
    if ((hr_byte_at(text, *at) | 32) == 'e') {
        ++*at;
        bool is_negative = hr_read_sign(text, at);
        u32 start = *at, count = hr_skip_digits(text, at);
        if (count == 0) return HR_JSON_MALFORMED;
        if (count > 3) return HR_JSON_VAST;
        for (; !is_negative && start < *at; start++) exponent = exponent * 10 + (text.bytes[start] - '0');
    }
    u32 next = hr_byte_at(text, *at);
    if (digits >= HR_JSON_LONG_DIGITS && *at < text.size && hr_json_skip_space(text, *at) == *at && next != ',' &&
        (next | 32) != '}')
        return HR_JSON_DISPUTED;
    u32 most = *at == after_whole ? HR_JSON_WHOLE_DIGITS : HR_JSON_EXPONENT;
    return digits + exponent > most ? HR_JSON_VAST : HR_JSON_SOUND;
}

HR_FN hr_json_verdict hr_json_check_scalar(str text, u32 *at) {
    u32 first = hr_byte_at(text, *at);
    if (first == '"') return hr_json_check_string(text, at);
    if (first < 'a') return hr_json_check_number(text, at);
    u64 word = hr_str_word(text, *at);
    *at += first == 'f' ? 5 : 4;
    bool is_known = (u32)word == 0x65757274 /* true */ || (u32)word == 0x6C6C756E /* null */ ||
                    word << 24 == 0x65736C6166ull << 24 /* false */;
    return is_known ? HR_JSON_SOUND : HR_JSON_MALFORMED;
}

/* *value gets the document without the space around it. */
HR_SLOW_FN hr_json_verdict hr_check_json(str text, str *value) {
    u128 in_object = 0; /* a bit for each open bracket, the innermost lowest */
    u32 start = hr_json_skip_space(text, 0), at = start, depth = 0;
    if (at == text.size) return HR_JSON_DISPUTED;
    for (bool wants_key = false;; at = hr_json_skip_space(text, at)) {
        u32 byte = hr_byte_at(text, at);
        if (wants_key && byte != '"') return HR_JSON_MALFORMED;
        if (byte == '[' || byte == '{') {
            if (++depth == HR_JSON_DEPTH) return HR_JSON_DISPUTED;
            wants_key = byte == '{';
            in_object = in_object << 1 | wants_key;
            if (hr_byte_at(text, hr_json_skip_space(text, ++at)) != byte + 2) continue;
        } else {
            hr_json_verdict verdict = hr_json_check_scalar(text, &at);
            if (verdict != HR_JSON_SOUND) return verdict;
            if (wants_key) {
                at = hr_json_skip_space(text, at);
                if (hr_byte_at(text, at++) != ':') return HR_JSON_MALFORMED;
                wants_key = false;
                continue;
            }
        }
        for (;; depth--, in_object >>= 1) {
            u32 end = at;
            at = hr_json_skip_space(text, at);
            if (depth == 0) {
                *value = hr_str_between(text, start, end);
                return at == text.size ? HR_JSON_SOUND : text.bytes[at] == ',' ? HR_JSON_DISPUTED : HR_JSON_MALFORMED;
            }
            wants_key = (u32)in_object & 1;
            byte = hr_byte_at(text, at++);
            if (byte == ',') break;
            if (byte != (wants_key ? '}' : ']')) return HR_JSON_MALFORMED;
        }
    }
}

/* ---- Walking what has been checked ---- */

/* Where the string, number or word that starts at `at` ends. */
HR_FN u32 hr_json_end_of_scalar(str text, u32 at) {
    if (text.bytes[at++] == '"') {
        while (hr_byte_at(text, at = hr_json_next_special(text, at)) == '\\') at += 2;
        return at < text.size ? at + 1 : text.size;
    }
    for (u32 byte; (byte = hr_byte_at(text, at)) > ' ' && byte != ',' && (byte | 32) != '}';) at++;
    return at;
}

HR_SLOW_FN u32 hr_json_end_of_value(str text, u32 at) {
    u32 depth = 0;
    do {
        u32 byte = text.bytes[at] | 32; /* both kinds of bracket */
        depth += (byte == '{') - (byte == '}');
        at = byte == '"' || (depth == 0 && byte != '}') ? hr_json_end_of_scalar(text, at) : at + 1;
    } while (depth > 0 && at < text.size);
    return at;
}

/* A member of an object, or an item of an array. Its key is without quotes, but still escaped. */
typedef struct {
    str key;
    u32 start, end;
} hr_json_entry;

/* What comes before the first entry of the value that starts at `at`. */
HR_FN hr_json_entry hr_json_before_entries(u32 at) {
    hr_json_entry entry;
    entry.key = hr_str(0, 0);
    entry.start = entry.end = at;
    return entry;
}

/* False if there is no other. */
HR_FN bool hr_json_next_entry(str text, bool has_keys, hr_json_entry *entry) {
    u32 at = hr_json_skip_space(text, entry->end);
    if ((hr_byte_at(text, at) | 32) == '}') return false;
    at = hr_json_skip_space(text, at + 1);
    if (at + has_keys >= text.size || (text.bytes[at] | 32) == '}') return false;
    if (has_keys) {
        u32 end = hr_json_end_of_scalar(text, at);
        entry->key = hr_str_between(text, at + 1, end > at + 1 ? end - 1 : end);
        at = hr_json_skip_space(text, hr_json_skip_space(text, end) + 1);
        if (at >= text.size) return false;
    }
    entry->start = at;
    entry->end = hr_json_end_of_value(text, at);
    return true;
}

HR_FN bool hr_json_has_escapes(str inside) {
    return hr_json_next_special(inside, 0) < inside.size;
}

HR_SLOW_FN bool hr_json_escaped_key_is(str key, str name) {
    u32 in_key = 0, in_name = 0;
    while (in_key < key.size && in_name < name.size)
        if (hr_json_next_char(key, &in_key) != hr_next_char(name, &in_name)) return false;
    return in_key >= key.size && in_name == name.size;
}

HR_FN bool hr_json_key_is(str key, bool has_escapes, str name) {
    if (has_escapes) return hr_json_escaped_key_is(key, name);
    return key.size == name.size && hr_starts_with(key, name);
}
