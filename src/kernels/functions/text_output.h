/* Computing text. The same code runs twice: first to measure the result, then to write it.
 *
 *     hr_text_writer out = hr_new_text_writer();
 *     do hr_put_text(&out, text);
 *     while (hr_start_writing(&out, launch));
 *     return hr_written_text(out);
 */
#pragma once

#include "kernels/functions/utf8.h"
#include "kernels/launch.h"

typedef struct {
    u8 *bytes; /* NULL while measuring */
    u64 size;
} hr_text_writer;

#define HR_MAX_TEXT_SIZE 0x7FFFFFFFull

HR_FN hr_text_writer hr_new_text_writer(void) {
    hr_text_writer out;
    out.bytes = 0;
    out.size = 0;
    return out;
}

/* True once, after measuring, if there is something to write and room for it. Text too long for a view asks for more
 * scratch space than any device has, so that the query fails. */
HR_FN bool hr_start_writing(hr_text_writer *out, const hr_launch_state *launch) {
    if (out->bytes || out->size == 0) return false;
    if (out->size <= HR_MAX_TEXT_SIZE)
        out->bytes = hr_scratch(launch, (u32)out->size);
    else
        hr_atomic_max_u64(launch->scratch_used, 1ull << 50);
    out->size = 0;
    return out->bytes != 0;
}

HR_FN str hr_written_text(hr_text_writer out) {
    return hr_str(out.bytes, (u32)out.size);
}

HR_FN void hr_put_byte(hr_text_writer *out, u32 byte) {
    if (out->bytes) out->bytes[out->size] = (u8)byte;
    out->size++;
}

/* The bytes of `word`, lowest first, up to the first zero. */
HR_FN void hr_put_packed(hr_text_writer *out, u64 word) {
    for (; word; word >>= 8) hr_put_byte(out, (u32)word);
}

HR_FN void hr_put_text(hr_text_writer *out, str text) {
    if (out->bytes)
        for (u32 at = 0; at < text.size; at++) out->bytes[out->size + at] = text.bytes[at];
    out->size += text.size;
}

HR_FN void hr_put_char(hr_text_writer *out, u32 code) {
    u32 more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    hr_put_byte(out, more ? 0xFF80u >> more | code >> (6 * more) : code);
    while (more-- > 0) hr_put_byte(out, 0x80 | (code >> (6 * more) & 0x3F));
}

HR_FN u32 hr_count_digits(u64 value) {
    u32 count = 1;
    for (u64 limit = 10; count < 20 && value >= limit; limit *= 10) count++;
    return count;
}

/* At least `width` digits, with zeros in front. */
HR_FN void hr_put_digits(hr_text_writer *out, u64 value, u32 width) {
    u32 count = hr_count_digits(value);
    if (count < width) count = width;
    if (out->bytes)
        for (u32 at = count; at-- > 0; value /= 10) out->bytes[out->size + at] = (u8)('0' + value % 10);
    out->size += count;
}
