/* Building a join's index, and the lists of rows that share a key. */
#pragma once

#include "kernels/operators/join_probe.h"
#include "kernels/operators/pipeline.h"

HR_FN void hr_raise_maximum(u64 *maximum, u64 value) {
    for (u32 distance = HR_WARP / 2; distance > 0; distance /= 2) {
        u64 other = hr_shuffle_xor_u64(value, distance);
        if (other > value) value = other;
    }
    if (hr_lane() == 0 && value > hr_load_relaxed_u64(maximum)) hr_atomic_max_u64(maximum, value);
}

HR_KERNEL(hr_join_bounds, hr_join_build_args) {
    u64 inverted_low = 0, high = 0;
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        if (!hr_is_valid(args->valid, (u32)row)) continue;
        u64 code = args->index.codes[row];
        if (~code > inverted_low) inverted_low = ~code;
        if (code > high) high = code;
    }
    hr_raise_maximum(&args->totals->inverted_low, inverted_low);
    hr_raise_maximum(&args->totals->high, high);
}

HR_FN bool hr_join_is_stray(const hr_join_index *index, u32 row) {
    return index->codes[row] < index->low || index->codes[row] > index->high;
}

HR_KERNEL(hr_join_set_bits, hr_join_build_args) {
    u64 duplicates = 0;
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        if (!hr_is_valid(args->valid, (u32)row)) continue;
        if (hr_join_is_stray(&args->index, (u32)row)) {
            hr_atomic_exchange_u64(&args->totals->strays, 1);
            continue;
        }
        u64 offset = args->index.codes[row] - args->index.low, bit = 1ull << (offset & 63);
        u64 *word = args->index.bits + (offset >> 6);
        /* The plain read spares a key with many rows from queueing on one word. */
        if ((*word & bit) || (hr_atomic_or_u64(word, bit) & bit))
            duplicates++;
        else if (args->counts)
            hr_atomic_add_u32(args->counts + (offset >> 6), 1);
    }
    hr_add_to_counter(&args->totals->duplicates, duplicates);
}

/* Of the rows that share a key, whichever is written last represents it. */
HR_KERNEL(hr_join_place_rows, hr_join_build_args) {
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        if (!hr_is_valid(args->valid, (u32)row) || hr_join_is_stray(&args->index, (u32)row)) continue;
        u64 offset = args->index.codes[row] - args->index.low;
        args->index.rows[hr_join_rank(&args->index, offset, args->index.bits[offset >> 6])] = (u32)row;
    }
}

HR_FN bool hr_join_same_key(const hr_join_key *key, u32 a, u32 b) {
    bool valid = hr_is_valid(key->column.valid, a);
    if (valid != hr_is_valid(key->column.valid, b)) return false;
    if (!valid) return true;
    const u8 *bytes = (const u8 *)key->column.values;
    if (key->width)
        return hr_str_equal(hr_str(bytes + a * key->width, (u32)key->width),
                            hr_str(bytes + b * key->width, (u32)key->width));
    const hr_view *views = (const hr_view *)bytes;
    return hr_str_equal(hr_view_text(views + a, key->column.heap), hr_view_text(views + b, key->column.heap));
}

/* The representative of `row`, which becomes one if its key is new. */
HR_FN u32 hr_join_insert(const hr_join_build_args *args, u32 row) {
    u64 code = args->index.codes[row], hash = hr_mix(code);
    for (u64 at = hash;; at++) {
        u64 *address = args->index.slots + (at & args->index.mask);
        u64 slot = *address; /* a slot changes only once, so a stale read is at worst empty */
        if (slot == HR_EMPTY_JOIN_SLOT) slot = hr_atomic_cas_u64(address, HR_EMPTY_JOIN_SLOT, hash >> 32 << 32 | row);
        if (slot == HR_EMPTY_JOIN_SLOT) return row;
        bool same = (slot ^ hash) >> 32 == 0 && args->index.codes[(u32)slot] == code;
        for (u32 k = 0; same && k < args->key_count; k++) same = hr_join_same_key(args->keys + k, row, (u32)slot);
        if (same) return (u32)slot;
    }
}

/* Fills a hashed index. Run on a finished index of either kind, it only finds each row's representative. */
HR_KERNEL(hr_join_represent, hr_join_build_args) {
    u64 duplicates = 0;
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        u32 representative = HR_NO_ROW;
        if (hr_is_valid(args->valid, (u32)row)) {
            if (args->index.bits)
                hr_join_find(&args->index, args->index.codes[row], true, &representative);
            else
                representative = hr_join_insert(args, (u32)row);
            duplicates += representative != row;
        }
        if (args->representatives) args->representatives[row] = representative;
        if (args->places && representative != HR_NO_ROW)
            args->places[row] = hr_atomic_add_u32(args->counts + representative, 1);
    }
    hr_add_to_counter(&args->totals->duplicates, duplicates);
}

HR_KERNEL(hr_join_list_members, hr_join_build_args) {
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        u32 representative = args->representatives[row];
        if (representative != HR_NO_ROW) args->members[args->starts[representative] + args->places[row]] = (u32)row;
    }
}
