/* A frame's checksum: the lower half of its output's XXH64. */
#pragma once

#include "kernels/parquet/bytes.h"

#define HR_XXH_1 0x9E3779B185EBCA87ull
#define HR_XXH_2 0xC2B2AE3D27D4EB4Full
#define HR_XXH_3 0x165667B19E3779F9ull
#define HR_XXH_4 0x85EBCA77C2B2AE63ull
#define HR_XXH_5 0x27D4EB2F165667C5ull

HR_FN u64 hr_xxh_rotate(u64 value, u32 by) {
    return value << by | value >> (64 - by);
}

HR_FN u64 hr_xxh_round(u64 sum, u64 word) {
    return hr_xxh_rotate(sum + word * HR_XXH_2, 31) * HR_XXH_1;
}

HR_SLOW_FN u32 hr_zstd_checksum(const u8 *bytes, u32 size) {
    u64 sums[4] = {HR_XXH_1 + HR_XXH_2, HR_XXH_2, 0, 0 - HR_XXH_1}, hash = HR_XXH_5;
    u32 at = 0;
    for (; size - at >= 32; at += 32) {
        HR_UNROLL
        for (u32 i = 0; i < 4; i++) sums[i] = hr_xxh_round(sums[i], hr_load_bytes(bytes + at + 8 * i, 8));
    }
    if (at > 0) {
        hash = hr_xxh_rotate(sums[0], 1) + hr_xxh_rotate(sums[1], 7) + hr_xxh_rotate(sums[2], 12) +
               hr_xxh_rotate(sums[3], 18);
        HR_UNROLL
        for (u32 i = 0; i < 4; i++) hash = (hash ^ hr_xxh_round(0, sums[i])) * HR_XXH_1 + HR_XXH_4;
    }
    hash += size;
    for (; size - at >= 8; at += 8)
        hash = hr_xxh_rotate(hash ^ hr_xxh_round(0, hr_load_bytes(bytes + at, 8)), 27) * HR_XXH_1 + HR_XXH_4;
    for (; size - at >= 4; at += 4)
        hash = hr_xxh_rotate(hash ^ hr_load_bytes(bytes + at, 4) * HR_XXH_1, 23) * HR_XXH_2 + HR_XXH_3;
    for (; at < size; at++) hash = hr_xxh_rotate(hash ^ bytes[at] * HR_XXH_5, 11) * HR_XXH_1;
    hash = (hash ^ hash >> 33) * HR_XXH_2;
    hash = (hash ^ hash >> 29) * HR_XXH_3;
    return (u32)(hash ^ hash >> 32);
}
