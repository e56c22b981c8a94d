/* Looking a key up in a join's index. */
#pragma once

#include "kernels/operators/join_abi.h"
#include "kernels/order.h"

#define HR_EMPTY_JOIN_SLOT (~0ull)

/* The next row that may have the key with this hash, or HR_NO_ROW. `at` starts as the hash. */
HR_FN u32 hr_join_candidate(const hr_join_index *index, u64 hash, u64 *at) {
    if (!index->slots) return HR_NO_ROW;
    for (;;) {
        u64 slot = index->slots[(*at)++ & index->mask];
        if (slot == HR_EMPTY_JOIN_SLOT || (slot ^ hash) >> 32 == 0) return (u32)slot;
    }
}

HR_FN u32 hr_join_search(const hr_join_index *index, u64 code) {
    u64 hash = hr_mix(code), at = hash;
    for (;;) {
        u32 row = hr_join_candidate(index, hash, &at);
        if (row == HR_NO_ROW || index->codes[row] == code) return row;
    }
}

HR_FN u64 hr_join_rank(const hr_join_index *index, u64 offset, u64 word) {
    return index->ranks[offset >> 6] + hr_popcount_u64(word & ((1ull << (offset & 63)) - 1));
}

/* For exact codes. A caller that ignores `row` pays nothing for it, and then the index needs no ranks. */
HR_FN bool hr_join_find(const hr_join_index *index, u64 code, bool wants_row, u32 *row) {
    if (code < index->low || code > index->high) return false;
    if (!index->bits) {
        *row = hr_join_search(index, code);
        return *row != HR_NO_ROW;
    }
    u64 offset = code - index->low, word = index->bits[offset >> 6];
    if (!(word >> (offset & 63) & 1)) return false;
    if (wants_row) *row = index->rows[hr_join_rank(index, offset, word)];
    return true;
}
