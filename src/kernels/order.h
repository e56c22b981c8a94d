/* Equality, order and hashing, as comparisons, sorts, groups and joins all see them: NaN equals NaN and exceeds every
 * other float, the two zeros are equal, and text compares by bytes. */
#pragma once

#include "kernels/column.h"

HR_FN u64 hr_mix(u64 value) {
    value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ull;
    value = (value ^ (value >> 29)) * 0xBF58476D1CE4E5B9ull;
    return value ^ (value >> 32);
}

HR_FN u64 hr_hash_word(u64 hash, u64 word) {
    return hr_mix(hash + word + 0x632BE59BD9B4E019ull);
}

HR_FN u64 hr_hash_str(u64 hash, str text) {
    hash += text.size * 0xD6E8FEB86659FD93ull;
    for (u32 at = 0; at < text.size; at += 8) hash = hr_hash_word(hash, hr_str_word(text, at));
    return hash;
}

HR_FN bool hr_str_equal(str a, str b) {
    if (a.size != b.size) return false;
    for (u32 at = 0; at < a.size; at += 8)
        if (hr_str_word(a, at) != hr_str_word(b, at)) return false;
    return true;
}

/* Negative, zero or positive. */
HR_FN i32 hr_str_compare(str a, str b) {
    u32 common = a.size < b.size ? a.size : b.size;
    for (u32 at = 0; at < common; at += 8) {
        u64 left = hr_str_word(a, at), right = hr_str_word(b, at);
        if (left != right) return hr_byte_swap_u64(left) < hr_byte_swap_u64(right) ? -1 : 1;
    }
    return (i32)(a.size > b.size) - (i32)(a.size < b.size);
}

/* An unsigned number that orders as the float does, and is the same for floats that count as equal. */
HR_FN u64 hr_rank_f64(f64 value) {
    if (value != value) return ~0ull;
    u64 bits = value == 0 ? 0 : hr_bits_of_f64(value);
    return bits >> 63 ? ~bits : bits | 1ull << 63;
}

HR_FN u64 hr_rank_i64(i64 value) {
    return (u64)value ^ 1ull << 63;
}
