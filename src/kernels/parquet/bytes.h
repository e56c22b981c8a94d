/* Reading the bytes of a page, which have no alignment and cannot be trusted. */
#pragma once

#include "kernels/column.h"
#include "kernels/parquet/pages_abi.h"

/* Past the end of any page, since a page is under 2 GiB. */
#define HR_BAD_POSITION 0xFFFFFFFFu

HR_FN u32 hr_lesser_u32(u32 a, u32 b) {
    return a < b ? a : b;
}

HR_FN void hr_report_fault(u64 *failure, u32 extent, u32 fault) {
    hr_atomic_max_u64(failure, (u64)fault << 32 | extent);
}

/* Moves *at past the number, or to HR_BAD_POSITION. */
HR_FN u64 hr_read_varint(const u8 *data, u32 size, u32 *at) {
    u64 value = 0;
    for (u32 shift = 0; shift < 64 && *at < size; shift += 7) {
        u32 byte = data[(*at)++];
        value |= (u64)(byte & 127) << shift;
        if (byte < 128) return value;
    }
    *at = HR_BAD_POSITION;
    return 0;
}

/* Number `index` of those packed at `width` bits each, up to 56. */
HR_FN u64 hr_unpack_bits(const u8 *data, u32 index, u32 width) {
    u64 bit = (u64)index * width;
    u32 shift = (u32)bit & 7;
    return hr_load_bytes(data + (bit >> 3), (shift + width + 7) >> 3) >> shift & ((1ull << width) - 1);
}

/* The whole block calls. */
HR_FN void hr_block_copy_bytes(u8 *to, const u8 *from, u32 size) {
    u32 head = hr_lesser_u32(size, (u32)(0 - (u64)to) & 7), words = (size - head) / 8;
    for (u32 i = hr_thread(); i < head; i += HR_BLOCK) to[i] = from[i];
    for (u32 i = hr_thread(); i < words; i += HR_BLOCK) ((u64 *)(to + head))[i] = hr_load_bytes(from + head + 8 * i, 8);
    for (u32 i = head + 8 * words + hr_thread(); i < size; i += HR_BLOCK) to[i] = from[i];
}

HR_KERNEL(hr_copy_pages, hr_transfer_args) {
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_page_transfer transfer = args->transfers[i];
        hr_block_copy_bytes(transfer.output, transfer.input, transfer.input_size);
    }
}
