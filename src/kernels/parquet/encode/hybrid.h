/* Parquet's hybrid of runs and packed bits. A block takes a page's numbers, and each thread codes a span by itself. */
#pragma once

#include "kernels/parquet/bytes.h"
#include "kernels/parquet/encode/encode_abi.h"
#include "kernels/tables/collective.h"

enum { HR_PACKED_GROUP = 8, HR_SHORTEST_SPAN = 504 };

/* With no bytes, it only counts. */
typedef struct {
    u8 *bytes;
    u32 size;
} hr_byte_writer;

HR_FN void hr_put_low_byte(hr_byte_writer *out, u64 value) {
    if (out->bytes) out->bytes[out->size] = (u8)value;
    out->size++;
}

HR_FN void hr_put_varint(hr_byte_writer *out, u32 value) {
    for (; value >= 128; value >>= 7) hr_put_low_byte(out, value | 128);
    hr_put_low_byte(out, value);
}

HR_FN u32 hr_hybrid_number(const hr_hybrid_stretch *stretch, u32 at) {
    return stretch->numbers ? hr_load_narrow(stretch->numbers, stretch->number_width, at) : stretch->constant;
}

HR_FN u32 hr_end_of_run(const hr_hybrid_stretch *stretch, u32 at, u32 end, u32 number) {
    if (!stretch->numbers) return end;
    while (at < end && hr_hybrid_number(stretch, at) == number) at++;
    return at;
}

HR_FN void hr_put_run(hr_byte_writer *out, const hr_hybrid_stretch *stretch, u32 number, u32 count) {
    hr_put_varint(out, count << 1);
    for (u32 bit = 0; bit < stretch->bits; bit += 8) hr_put_low_byte(out, number >> bit);
}

HR_FN void hr_put_packed_bits(hr_byte_writer *out, const hr_hybrid_stretch *stretch, u32 first, u32 end) {
    u32 groups = (end - first + HR_PACKED_GROUP - 1) / HR_PACKED_GROUP, held = 0;
    if (groups) hr_put_varint(out, groups << 1 | 1);
    if (!out->bytes) out->size += groups * stretch->bits;
    u64 pending = 0;
    for (u32 at = first; out->bytes && at < first + groups * HR_PACKED_GROUP; at++) {
        pending |= (u64)(at < end ? hr_hybrid_number(stretch, at) : 0) << held;
        for (held += stretch->bits; held >= 8; held -= 8, pending >>= 8) hr_put_low_byte(out, pending);
    }
}

/* Runs are of whole groups, so that packed bits need no padding before the page's end. */
HR_FN u32 hr_put_hybrid_span(u8 *to, const hr_hybrid_stretch *stretch, u32 first, u32 end) {
    hr_byte_writer out = {to, 0};
    u32 shortest_run = 32 / stretch->bits + HR_PACKED_GROUP;
    for (u32 at = first; at < end;) {
        u32 number = hr_hybrid_number(stretch, at), run = hr_end_of_run(stretch, at, end, number) - at;
        if (at + run < end) run -= run % HR_PACKED_GROUP;
        if (run >= shortest_run) {
            hr_put_packed_bits(&out, stretch, first, at);
            hr_put_run(&out, stretch, number, run);
            first = at + run;
        }
        at += run ? run : HR_PACKED_GROUP;
    }
    hr_put_packed_bits(&out, stretch, first, end);
    return out.size;
}

HR_KERNEL(hr_write_hybrid, hr_hybrid_args) {
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_hybrid_stretch stretch = args->stretches[i];
        u32 span = (stretch.count / HR_BLOCK / HR_PACKED_GROUP + 1) * HR_PACKED_GROUP, total;
        if (span < HR_SHORTEST_SPAN) span = HR_SHORTEST_SPAN;
        u32 first = hr_lesser_u32(hr_thread() * span, stretch.count), end = hr_lesser_u32(first + span, stretch.count);
        u32 leading = stretch.count ? hr_hybrid_number(&stretch, 0) : 0;
        bool is_one_run = stretch.count && !hr_block_sum_u64(hr_end_of_run(&stretch, first, end, leading) < end);
        u32 at = hr_block_scan_u32(is_one_run ? 0 : hr_put_hybrid_span(0, &stretch, first, end), &total);
        if (stretch.output && !is_one_run)
            hr_put_hybrid_span(stretch.output + stretch.prefix + at, &stretch, first, end);
        if (hr_thread()) continue;
        hr_byte_writer out = {stretch.output, 0};
        for (u32 byte = 0; byte < stretch.prefix; byte++)
            hr_put_low_byte(&out, stretch.prefix == 1 ? stretch.bits : (stretch.size - stretch.prefix) >> 8 * byte);
        if (is_one_run) hr_put_run(&out, &stretch, leading, stretch.count);
        args->stretches[i].size = out.size + total;
    }
}
