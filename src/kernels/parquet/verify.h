/* Checks each page's CRC-32. */
#pragma once

#include "kernels/parquet/bytes.h"

/* Polynomials are held with their lowest power in the highest bit. */
HR_FN u32 hr_crc_times_x(u32 value) {
    return value >> 1 ^ (value & 1 ? 0xEDB88320u : 0);
}

HR_FN u32 hr_crc_multiply(u32 a, u32 b) {
    u32 product = 0;
    for (; a; a <<= 1, b = hr_crc_times_x(b)) product ^= a >> 31 ? b : 0;
    return product;
}

/* The remainder after so many more bytes of zeros. */
HR_FN u32 hr_crc_advance(u32 remainder, u32 bytes) {
    for (u32 power = 1u << (31 - 8); bytes; bytes >>= 1, power = hr_crc_multiply(power, power))
        if (bytes & 1) remainder = hr_crc_multiply(remainder, power);
    return remainder;
}

/* A CRC is linear, so each thread takes a slice as if all the other bytes were zeros. */
HR_FN u32 hr_crc_of_own_slice(const u32 *table, const u8 *bytes, u32 size) {
    u32 share = (size / HR_BLOCK / 8 + 1) * 8, remainder = hr_thread() == 0 ? ~0u : 0;
    u32 start = hr_lesser_u32(hr_thread() * share, size), end = hr_lesser_u32(start + share, size);
    for (u32 at = start; at < end; at += 8) {
        u32 count = hr_lesser_u32(end - at, 8);
        for (u64 word = hr_load_bytes(bytes + at, count); count > 0; count--, word >>= 8)
            remainder = table[(remainder ^ (u32)word) & 255] ^ remainder >> 8;
    }
    return hr_crc_advance(remainder, size - end);
}

HR_KERNEL(hr_verify_pages, hr_transfer_args) {
    HR_SHARED u32 table[256];
    HR_SHARED u32 remainders[HR_BLOCK];
    for (u32 byte = hr_thread(); byte < 256; byte += HR_BLOCK) table[byte] = hr_crc_advance(byte, 1);
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_page_transfer page = args->transfers[i];
        hr_barrier();
        remainders[hr_thread()] = hr_crc_of_own_slice(table, page.input, page.input_size);
        hr_barrier();
        if (hr_thread() != 0) continue;
        u32 checksum = ~0u;
        for (u32 k = 0; k < HR_BLOCK; k++) checksum ^= remainders[k];
        if (checksum != page.checksum) hr_report_fault(args->failure, page.extent, HR_PAGE_BAD_CHECKSUM);
    }
}
