/* Searching and indexing lists of literals. A search gives the value's position, or -1. */
#pragma once

#include "kernels/functions/lookup_abi.h"
#include "kernels/order.h"

HR_FN const hr_list_header *hr_list_head(str list) {
    return (const hr_list_header *)list.bytes;
}

HR_FN const hr_list_entry *hr_list_entries(str list) {
    return (const hr_list_entry *)(hr_list_head(list) + 1);
}

HR_FN str hr_list_text(str list, const hr_list_entry *entry) {
    return hr_str(list.bytes + entry->rest, entry->size);
}

/* NULL for a null, and for a position outside the list. */
HR_FN const hr_list_entry *hr_list_at(str list, i32 position) {
    if ((u32)position >= hr_list_head(list)->count || hr_list_entries(list)[position].is_null) return 0;
    return hr_list_entries(list) + position;
}

HR_FN i32 hr_list_search(str list, u64 key, u64 rest, bool is_text, str text) {
    const i32 *slots = (const i32 *)(hr_list_entries(list) + hr_list_head(list)->count);
    u32 bits = hr_list_head(list)->slot_bits;
    for (u32 slot = (u32)(HR_LIST_MIX(key, 0) >> (64 - bits));; slot = (slot + 1) & ((1u << bits) - 1)) {
        if (slots[slot] < 0) return -1;
        const hr_list_entry *entry = hr_list_entries(list) + slots[slot];
        if (entry->key == key && (is_text ? hr_str_compare(hr_list_text(list, entry), text) == 0 : entry->rest == rest))
            return slots[slot];
    }
}

HR_FN i32 hr_list_find_whole(str list, i128 value) {
    return hr_list_search(list, (u64)value, (u64)((u128)value >> 64), false, list);
}

HR_FN i32 hr_list_find_float(str list, f64 value) {
    return hr_list_search(list, value != value ? HR_NAN_KEY : value == 0 ? 0 : hr_bits_of_f64(value), 0, false, list);
}

HR_FN i32 hr_list_find_text(str list, str text) {
    u64 hash = text.size;
    for (u32 at = 0; at < text.size; at += 8) hash = HR_LIST_MIX(hash, hr_str_word(text, at));
    return hr_list_search(list, hash, 0, true, text);
}

/* `steps` is one or more pairs of i64: ascending starts, each with its amount. Gives the amount of the last start that
 * is at most `value`, or of the first. */
HR_FN i64 hr_step_amount(str steps, i64 value) {
    const i64 *found = (const i64 *)steps.bytes;
    for (u32 count = steps.size / 16; count > 1; count -= count / 2)
        if (found[count / 2 * 2] <= value) found += count / 2 * 2;
    return found[1];
}
