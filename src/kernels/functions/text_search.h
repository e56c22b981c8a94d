/* Finding one text in another, eight bytes at a time. */
#pragma once

#include "kernels/functions/utf8.h"
#include "kernels/order.h"

#define HR_NOWHERE 0xFFFFFFFFu

HR_FN bool hr_starts_with(str text, str prefix) {
    return prefix.size <= text.size && hr_str_equal(hr_str(text.bytes, prefix.size), prefix);
}

HR_FN bool hr_ends_with(str text, str suffix) {
    return suffix.size <= text.size && hr_str_equal(hr_str_between(text, text.size - suffix.size, text.size), suffix);
}

/* Whether `text` goes on from byte `at` as `literal` does, given that it is long enough. A literal is aligned, so its
 * words need no shifting. */
HR_FN bool hr_follows_literal(str text, str literal, u32 at) {
    for (; at < literal.size; at += 8) {
        u32 count = literal.size - at < 8 ? literal.size - at : 8;
        u64 differences = hr_load_bytes(text.bytes + at, count) ^ *(const u64 *)(literal.bytes + at);
        if (differences << (64 - 8 * count)) return false;
    }
    return true;
}

HR_FN bool hr_starts_with_literal(str text, str literal) {
    return literal.size <= text.size && hr_follows_literal(text, literal, 0);
}

HR_FN bool hr_ends_with_literal(str text, str literal) {
    return literal.size <= text.size &&
           hr_follows_literal(hr_str_between(text, text.size - literal.size, text.size), literal, 0);
}

HR_FN bool hr_equals_literal(str text, str literal) {
    return literal.size == text.size && hr_follows_literal(text, literal, 0);
}

/* The first place at or after `from` that holds `needle`, or HR_NOWHERE. Each aligned word is loaded once, and only
 * places that agree with the needle's first two bytes are compared in full. */
HR_FN u32 hr_find_text(str text, str needle, u32 from) {
    if (from > text.size || needle.size > text.size - from) return HR_NOWHERE;
    if (needle.size == 0) return from;
    u64 head = hr_str_word(needle, 0), second_counts = needle.size > 1 ? ~0ull : 0;
    u64 first = (head & 0xFF) * HR_EACH_BYTE, second = (head >> 8 & 0xFF) * HR_EACH_BYTE;
    u32 skip = (u32)((u64)(text.bytes + from) & 7);
    const u64 *words = (const u64 *)(text.bytes + from - skip);
    u32 end = text.size - from + skip, last = end - needle.size; /* both counted from `words` */
    u64 next = words[0];
    for (u32 at = 0; at <= last; at += 8) {
        u64 word = next;
        next = at + 8 < end ? words[at / 8 + 1] : 0;
        u64 differences = (word ^ first) | (((word >> 8 | next << 56) ^ second) & second_counts);
        for (u64 hits = (differences - HR_EACH_BYTE) & ~differences & HR_HIGH_BITS; hits; hits &= hits - 1) {
            u32 place = at + hr_trailing_zeros_u64(hits) / 8;
            if (place >= skip && place <= last && hr_str_equal(hr_str((const u8 *)words + place, needle.size), needle))
                return from + place - skip;
        }
    }
    return HR_NOWHERE;
}

/* Where to look next after finding `size` bytes at `place`: an empty match lies between every two characters. */
HR_FN u32 hr_after_match(str text, u32 place, u32 size) {
    if (size > 0) return place + size;
    do place++;
    while (place < text.size && hr_continues_char(text.bytes[place]));
    return place;
}

HR_FN u32 hr_count_text(str text, str needle) {
    u32 count = 0;
    for (u32 from = 0;; count++) {
        u32 place = hr_find_text(text, needle, from);
        if (place == HR_NOWHERE) return count;
        from = hr_after_match(text, place, needle.size);
    }
}
