/* Bytes as hexadecimal digits, and as Base64 with padding. */
#pragma once

#include "kernels/functions/text_output.h"

#define HR_NO_DIGIT 0xFFu

HR_FN u32 hr_hex_digit(u32 byte) {
    return byte - '0' < 10 ? byte - '0' : (byte | 32) - 'a' < 6 ? (byte | 32) - 'a' + 10 : HR_NO_DIGIT;
}

HR_FN u32 hr_hex_char(u32 digit) {
    return digit + (digit < 10 ? '0' : 'a' - 10);
}

HR_FN u32 hr_base64_digit(u32 byte) {
    if (byte - 'A' < 26) return byte - 'A';
    if (byte - 'a' < 26) return byte - 'a' + 26;
    return byte - '0' < 10 ? byte - '0' + 52 : byte == '+' ? 62 : byte == '/' ? 63 : HR_NO_DIGIT;
}

HR_FN u32 hr_base64_char(u32 digit) {
    return digit < 26   ? 'A' + digit
           : digit < 52 ? 'a' + digit - 26
           : digit < 62 ? '0' + digit - 52
           : digit < 63 ? '+'
                        : '/';
}

/* A digit has 4 or 6 `bits`. */
HR_FN str hr_encode_bytes(const hr_launch_state *launch, str bytes, u32 bits) {
    hr_text_writer out = hr_new_text_writer();
    out.size = bits == 4 ? 2ull * bytes.size : (bytes.size + 2ull) / 3 * 4;
    if (!hr_start_writing(&out, launch)) return hr_written_text(out);
    u32 held = 0, count = 0;
    for (u32 at = 0; at < bytes.size; at++) {
        held = held << 8 | bytes.bytes[at];
        for (count += 8; count >= bits;) {
            u32 digit = held >> (count -= bits) & ((1u << bits) - 1);
            hr_put_byte(&out, bits == 4 ? hr_hex_char(digit) : hr_base64_char(digit));
        }
    }
    if (count) hr_put_byte(&out, hr_base64_char(held << (6 - count) & 63));
    while (bits == 6 && out.size % 4) hr_put_byte(&out, '=');
    return hr_written_text(out);
}

/* Only what encoding could have given is sound, but for the case of hexadecimal digits. */
HR_FN str hr_decode_bytes(const hr_launch_state *launch, str text, u32 bits, bool *is_unsound) {
    *is_unsound = text.size % (bits == 4 ? 2 : 4) != 0;
    for (u32 i = 0; i < 2 && bits == 6 && text.size > 0 && text.bytes[text.size - 1] == '='; i++) text.size--;
    hr_text_writer out = hr_new_text_writer();
    out.size = (u64)text.size * bits / 8;
    if (!hr_start_writing(&out, launch)) return hr_written_text(out);
    u32 held = 0, count = 0;
    for (u32 at = 0; at < text.size; at++) {
        u32 digit = bits == 4 ? hr_hex_digit(text.bytes[at]) : hr_base64_digit(text.bytes[at]);
        *is_unsound |= digit == HR_NO_DIGIT;
        held = held << bits | digit;
        if ((count += bits) >= 8) hr_put_byte(&out, held >> (count -= 8));
    }
    *is_unsound |= (held & ((1u << count) - 1)) != 0;
    return hr_written_text(out);
}
