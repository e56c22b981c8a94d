/* Text in a group's record.
 *
 * A view is two words: the size and the first four bytes; then the next eight bytes or, for longer text, where it lies
 * in the heap. A champion is one word, so that it can be swapped atomically: zero, or its text's size and place. */
#pragma once

#include "kernels/operators/group_abi.h"
#include "kernels/order.h"

#define HR_NO_PLACE (~0ull)
#define HR_CHAMPION_PLACE_BITS 33

HR_FN u64 hr_heap_bytes(u32 size) {
    return ((u64)size + 7) & ~7ull;
}

/* HR_NO_PLACE if the heap is full. */
HR_FN u64 hr_heap_reserve(const hr_group_table *table, u64 *taken, u64 bytes) {
    u64 place = table->heap_used + hr_atomic_add_u64(taken, bytes);
    return place + bytes > table->heap_capacity ? HR_NO_PLACE : place;
}

HR_SLOW_FN void hr_heap_write(u8 *to, str text) {
    for (u32 at = 0; at < text.size; at += 8) *(u64 *)(to + at) = hr_str_word(text, at);
}

/* Copies `text` into the heap, and gives its place. */
HR_FN u64 hr_heap_add(const hr_group_table *table, u64 *taken, str text) {
    u64 place = hr_heap_reserve(table, taken, hr_heap_bytes(text.size));
    if (place != HR_NO_PLACE) hr_heap_write(table->heap + place, text);
    return place;
}

/* Text with the two words of its view. The second means nothing if the text is long. */
typedef struct {
    str text;
    u64 head, tail;
} hr_viewed_text;

HR_FN hr_viewed_text hr_viewed(str text) {
    hr_view view = hr_view_of(text, 0);
    hr_viewed_text viewed = {text, (u64)view.prefix << 32 | view.size, (u64)view.offset << 32 | view.segment};
    return viewed;
}

HR_FN str hr_record_text(const hr_group_table *table, const u64 *view) {
    u32 size = (u32)view[0];
    return hr_str(size <= HR_INLINE_BYTES ? (const u8 *)view + 4 : table->heap + view[1], size);
}

/* False, with nothing changed, if the heap is full. */
HR_FN bool hr_record_set_text(const hr_group_table *table, u64 *taken, u64 *view, str text) {
    hr_viewed_text viewed = hr_viewed(text);
    if (text.size > HR_INLINE_BYTES && (viewed.tail = hr_heap_add(table, taken, text)) == HR_NO_PLACE) return false;
    view[0] = viewed.head;
    view[1] = viewed.tail;
    return true;
}

HR_FN u64 hr_champion_at(u64 place, u32 size) {
    return ((u64)size + 1) << HR_CHAMPION_PLACE_BITS | place / 8;
}

HR_FN str hr_champion_text(const hr_group_table *table, u64 champion) {
    if (!champion) return hr_str(0, 0);
    u64 place = (champion & ((1ull << HR_CHAMPION_PLACE_BITS) - 1)) * 8;
    return hr_str(table->heap + place, (u32)(champion >> HR_CHAMPION_PLACE_BITS) - 1);
}

/* Makes `text` the champion if it is greater, or with a `sign` of -1 less. False if the heap is full. */
HR_FN bool hr_champion_offer(const hr_group_table *table, u64 *taken, u64 *champion, str text, i32 sign) {
    for (u64 mine = 0;;) {
        u64 held = hr_load_acquire_u64(champion);
        if (held && sign * hr_str_compare(text, hr_champion_text(table, held)) <= 0) return true;
        if (!mine) {
            u64 place = hr_heap_add(table, taken, text);
            if (place == HR_NO_PLACE) return false;
            mine = hr_champion_at(place, text.size);
            hr_fence();
        }
        if (hr_atomic_cas_u64(champion, held, mine) == held) return true;
    }
}

/* A wide number competes as sixteen bytes that order as it does. */
HR_FN bool hr_champion_offer_wide(const hr_group_table *table, u64 *taken, u64 *champion, i128 value, i32 sign) {
    u64 bytes[2] = {hr_byte_swap_u64(hr_rank_i64((i64)(value >> 64))), hr_byte_swap_u64((u64)value)};
    return hr_champion_offer(table, taken, champion, hr_str((const u8 *)bytes, sizeof bytes), sign);
}

HR_FN i128 hr_champion_wide(const hr_group_table *table, u64 champion) {
    str bytes = hr_champion_text(table, champion);
    u64 high = hr_rank_i64((i64)hr_byte_swap_u64(hr_str_word(bytes, 0)));
    return champion ? hr_wide_of_words(hr_byte_swap_u64(hr_str_word(bytes, 8)), high) : 0;
}

/* Adds up the heap bytes that records still refer to. */
HR_KERNEL(hr_group_measure_heap, hr_group_move_args) {
    u64 live = 0;
    for (i64 slot = hr_grid_thread(); slot < args->from.capacity; slot += hr_grid_size()) {
        const u64 *word = args->from.records + slot * args->shape.words + args->shape.first_view;
        for (u32 i = 0; i < args->shape.view_count; i++, word += 2)
            if ((u32)*word > HR_INLINE_BYTES) live += hr_heap_bytes((u32)*word);
        for (u32 i = 0; i < args->shape.champion_count; i++, word++)
            live += hr_heap_bytes(hr_champion_text(&args->from, *word).size);
    }
    hr_add_to_counter(args->total, live);
}

/* Moves those bytes to an empty heap that has room for them. */
HR_KERNEL(hr_group_compact_heap, hr_group_move_args) {
    for (i64 slot = hr_grid_thread(); slot < args->from.capacity; slot += hr_grid_size()) {
        u64 *word = args->from.records + slot * args->shape.words + args->shape.first_view;
        for (u32 i = 0; i < args->shape.view_count; i++, word += 2)
            if ((u32)*word > HR_INLINE_BYTES)
                word[1] = hr_heap_add(&args->to, args->total, hr_record_text(&args->from, word));
        for (u32 i = 0; i < args->shape.champion_count; i++, word++) {
            str text = hr_champion_text(&args->from, *word);
            if (*word) *word = hr_champion_at(hr_heap_add(&args->to, args->total, text), text.size);
        }
    }
}
