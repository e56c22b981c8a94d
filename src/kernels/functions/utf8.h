/* Characters in text. Malformed UTF-8 gives meaningless characters, but never a read outside the text. */
#pragma once

#include "kernels/column.h"

#define HR_EACH_BYTE 0x0101010101010101ull
#define HR_HIGH_BITS 0x8080808080808080ull

HR_FN str hr_str_between(str text, u32 start, u32 end) {
    return hr_str(text.bytes + start, end - start);
}

/* The high bit of each of the word's bytes that is `byte`. */
HR_FN u64 hr_bytes_equal_to(u64 word, u32 byte) {
    word ^= byte * HR_EACH_BYTE;
    return ~(((word & ~HR_HIGH_BITS) + ~HR_HIGH_BITS) | word) & HR_HIGH_BITS;
}

HR_FN bool hr_continues_char(u8 byte) {
    return (byte & 0xC0) == 0x80;
}

/* The high bit of each byte that continues a character. */
HR_FN u64 hr_continuations(u64 word) {
    return word & ~(word << 1) & HR_HIGH_BITS;
}

/* The character at *at, which must be inside the text; *at moves past it. */
HR_FN u32 hr_next_char(str text, u32 *at) {
    u32 code = text.bytes[(*at)++];
    if (code < 0xC0) return code;
    u32 left = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    code &= 0x3Fu >> left;
    for (; left > 0 && *at < text.size && hr_continues_char(text.bytes[*at]); left--)
        code = code << 6 | (text.bytes[(*at)++] & 0x3Fu);
    return code;
}

/* The character that ends at *at, which must not be zero; *at moves to its start. */
HR_FN u32 hr_previous_char(str text, u32 *at) {
    u32 start = *at - 1;
    while (start > 0 && *at - start < 4 && hr_continues_char(text.bytes[start])) start--;
    *at = start;
    return hr_next_char(text, &start);
}

HR_FN u32 hr_count_chars(str text) {
    u32 count = text.size;
    for (u32 at = 0; at < text.size; at += 8) count -= hr_popcount_u64(hr_continuations(hr_str_word(text, at)));
    return count;
}

/* The bytes that the first `count` characters take. */
HR_FN u32 hr_size_of_chars(str text, u64 count) {
    if (count >= text.size) return text.size;
    u32 left = (u32)count;
    if (left == 0) return 0;
    for (u32 at = 0; at < text.size; at += 8) {
        u64 starts = hr_continuations(hr_str_word(text, at)) ^ HR_HIGH_BITS;
        u32 found = hr_popcount_u64(starts);
        if (found > left) {
            for (; left > 0; left--) starts &= starts - 1;
            at += hr_trailing_zeros_u64(starts) / 8;
            return at < text.size ? at : text.size;
        }
        left -= found;
    }
    return text.size;
}

HR_FN bool hr_is_ascii(str text) {
    u64 bits = 0;
    for (u32 at = 0; at < text.size; at += 8) bits |= hr_str_word(text, at);
    return !(bits & HR_HIGH_BITS);
}

HR_FN bool hr_is_utf8(str text) {
    for (u32 at = 0; at < text.size;) {
        u32 start = at, lead = text.bytes[at], code = hr_next_char(text, &at);
        if (lead < 0x80) continue;
        u32 size = code < 0x80 ? 0 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
        bool has_its_shortest_form = at - start == size && hr_leading_zeros_u32(~(lead << 24)) == size;
        if (!has_its_shortest_form || code > 0x10FFFF || code - 0xD800 < 0x800) return false;
    }
    return true;
}

/* Unicode's White_Space. */
HR_FN bool hr_is_space(u32 code) {
    if (code < 0x80) return code == ' ' || code - 9 < 5;
    return code == 0x85 || code == 0xA0 || code == 0x1680 || code - 0x2000 < 11 || code - 0x2028 < 2 ||
           code == 0x202F || code == 0x205F || code == 0x3000;
}

/* The index of the last of `count` ascending entries, `stride` words apart, that is at most `key`; or zero. */
HR_FN u32 hr_last_at_most(const u32 *entries, u32 count, u32 stride, u32 key) {
    u32 found = 0;
    while (count > 1) {
        u32 half = count / 2;
        if (entries[(found + half) * stride] <= key) found += half;
        count -= half;
    }
    return found;
}
