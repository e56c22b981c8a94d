/* Searching and indexing lists of literals. A search gives the value's position, or -1. */
#pragma once

#include "kernels/functions/lookup_abi.h"
#include "kernels/order.h"

HR_FN u32 hr_list_count(str list) {
    return (u32)((const u64 *)list.bytes)[0];
}

HR_FN const hr_list_entry *hr_list_entries(str list) {
    return (const hr_list_entry *)(list.bytes + sizeof(u64));
}

HR_FN str hr_list_text(str list, const hr_list_entry *entry) {
    return hr_str(list.bytes + entry->rest, entry->size);
}

HR_FN i128 hr_list_whole(const hr_list_entry *entry) {
    return (i128)((u128)entry->rest << 64 | entry->key);
}

/* NULL for a null, and for a position outside the list. */
HR_FN const hr_list_entry *hr_list_at(str list, i32 position) {
    if ((u32)position >= hr_list_count(list) || hr_list_entries(list)[position].position < 0) return 0;
    return hr_list_entries(list) + position;
}

HR_FN i32 hr_list_search(str list, u64 key, u64 rest, bool is_text, str text) {
    for (u32 low = 0, high = hr_list_count(list); low < high;) {
        u32 middle = (low + high) / 2;
        const hr_list_entry *entry = hr_list_entries(list) + middle;
        bool before = entry->key < key;
        if (entry->key == key) {
            i32 order = is_text ? hr_str_compare(hr_list_text(list, entry), text)
                                : (i32)(entry->rest > rest) - (i32)(entry->rest < rest);
            if (order == 0) return entry->position;
            before = order < 0;
        }
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    return -1;
}

HR_FN i32 hr_list_find_whole(str list, i128 value) {
    return hr_list_search(list, (u64)value, (u64)((u128)value >> 64), false, list);
}

HR_FN i32 hr_list_find_float(str list, f64 value) {
    return hr_list_search(list, value != value ? HR_NAN_KEY : value == 0 ? 0 : hr_bits_of_f64(value), 0, false, list);
}

HR_FN i32 hr_list_find_text(str list, str text) {
    return hr_list_search(list, hr_str_word(text, 0), 0, true, text);
}

/* `steps` is one or more pairs of i64: ascending starts, each with its amount. Gives the amount of the last start that
 * is at most `value`, or of the first. */
HR_FN i64 hr_step_amount(str steps, i64 value) {
    const i64 *found = (const i64 *)steps.bytes;
    for (u32 count = steps.size / 16; count > 1; count -= count / 2)
        if (found[count / 2 * 2] <= value) found += count / 2 * 2;
    return found[1];
}
