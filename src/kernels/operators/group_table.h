/* Finding a row's group, and adding it if it is new. A search gives the slot, or HR_NO_ROW if the table or its heap is
 * full; the host then makes room and sends the row again. A frozen table also gives that for a new group. */
#pragma once

#include "kernels/operations/operation.h"
#include "kernels/operators/group_heap.h"

enum { HR_QUICK_PROBES = 8, HR_MAX_PROBES = 256 };

HR_FN u32 hr_group_home(const hr_group_table *table, u64 tag) {
    if (table->direct) return (u32)(tag - HR_FIRST_TAG);
    return (u32)((hr_mix(tag + table->seed) >> 32) * table->capacity >> 32);
}

HR_FN u32 hr_group_next(const hr_group_table *table, u32 slot) {
    return slot + 1 == table->capacity ? 0 : slot + 1;
}

/* Once one search has run long, the others give up early. */
HR_FN bool hr_group_gives_up(const hr_group_table *table, u64 *counters, u32 probes) {
    if (probes % HR_QUICK_PROBES || table->frozen) return false;
    if (probes == HR_MAX_PROBES) hr_atomic_exchange_u64(counters + HR_GROUPS_FULL, 1);
    return hr_load_relaxed_u64(counters + HR_GROUPS_FULL) != 0;
}

HR_FN u32 hr_group_find_code(const hr_group_table *table, u32 record_words, u64 code, u64 *counters, u32 *added) {
    u64 tag = code + HR_FIRST_TAG;
    for (u32 slot = hr_group_home(table, tag), probes = 1;; slot = hr_group_next(table, slot), probes++) {
        u64 *record = table->records + (u64)slot * record_words;
        u64 held = *record; /* such a tag changes only once, so a stale read is at worst empty */
        if (held == HR_NO_TAG && table->frozen) return HR_NO_ROW;
        if (held == HR_NO_TAG) held = hr_atomic_cas_u64(record, HR_NO_TAG, tag);
        *added += held == HR_NO_TAG;
        if (held == HR_NO_TAG || held == tag) return slot;
        if (hr_group_gives_up(table, counters, probes)) return HR_NO_ROW;
    }
}

/* Its parts are the words, and then each text and its view. In a record the words follow the tag, and the views follow
 * them. */
typedef struct {
    hr_arguments parts;
    u32 word_count, text_count;
} hr_group_key;

HR_FN u64 hr_key_word(hr_group_key key, u32 index) {
    return hr_operand_word(key.parts.registers, key.parts.operands[index], 0);
}

/* The size is the view's, which is zero for a null. */
HR_FN hr_viewed_text hr_key_text(hr_group_key key, u32 index) {
    hr_any view = hr_argument(key.parts, key.word_count + 2 * index + 1);
    hr_viewed_text viewed = {hr_str((const u8 *)hr_key_word(key, key.word_count + 2 * index), (u32)view.low), view.low,
                             view.high};
    return viewed;
}

/* Most text keys are short. Inlined, the loops over long ones would take registers from every row. */
HR_SLOW_FN u64 hr_hash_long_key(str text) {
    return hr_hash_str(0, text);
}

HR_SLOW_FN bool hr_long_keys_equal(str text, const u8 *held) {
    return hr_str_equal(text, hr_str(held, text.size));
}

HR_FN u64 hr_group_tag(hr_group_key key) {
    u64 hash = 0;
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.word_count; i++) hash = hr_hash_word(hash, hr_key_word(key, i));
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.text_count; i++) {
        hr_viewed_text viewed = hr_key_text(key, i);
        u64 rest = viewed.text.size <= HR_INLINE_BYTES ? viewed.tail : hr_hash_long_key(viewed.text);
        hash = hr_hash_word(hr_hash_word(hash, viewed.head), rest);
    }
    return hash | HR_FIRST_TAG;
}

HR_FN bool hr_record_has_key(const hr_group_table *table, const u64 *record, hr_group_key key) {
    bool same = true;
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.word_count; i++) same &= record[1 + i] == hr_key_word(key, i);
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.text_count; i++) {
        const u64 *view = record + 1 + key.word_count + 2 * i;
        hr_viewed_text viewed = hr_key_text(key, i);
        same &= view[0] == viewed.head;
        if (viewed.text.size <= HR_INLINE_BYTES)
            same &= view[1] == viewed.tail;
        else if (same)
            same = hr_long_keys_equal(viewed.text, table->heap + view[1]);
    }
    return same;
}

/* Every thread queues on `taken`, so the texts share one request. False, with nothing changed, if the heap is full. */
HR_FN bool hr_record_set_texts(const hr_group_table *table, u64 *taken, u64 *views, hr_group_key key) {
    u64 bytes = 0;
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.text_count; i++) {
        u32 size = hr_key_text(key, i).text.size;
        if (size > HR_INLINE_BYTES) bytes += hr_heap_bytes(size);
    }
    u64 place = bytes ? hr_heap_reserve(table, taken, bytes) : 0;
    if (place == HR_NO_PLACE) return false;
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.text_count; i++) {
        hr_viewed_text viewed = hr_key_text(key, i);
        views[2 * i] = viewed.head;
        views[2 * i + 1] = viewed.text.size > HR_INLINE_BYTES ? place : viewed.tail;
        if (viewed.text.size <= HR_INLINE_BYTES) continue;
        hr_heap_write(table->heap + place, viewed.text);
        place += hr_heap_bytes(viewed.text.size);
    }
    return true;
}

/* For a record that the caller has made busy. If the heap is full it leaves the record empty again. */
HR_FN bool hr_record_publish(const hr_group_table *table, u64 *record, hr_group_key key, u64 tag, u64 *counters) {
    HR_OVER_ARGUMENTS
    for (u32 i = 0; i < key.word_count; i++) record[1 + i] = hr_key_word(key, i);
    bool stored = hr_record_set_texts(table, counters + HR_GROUP_HEAP_TAKEN, record + 1 + key.word_count, key);
    hr_store_release_u64(record, stored ? tag : (u64)HR_NO_TAG);
    return stored;
}

HR_FN u32 hr_group_find_key(const hr_group_table *table, u32 record_words, hr_group_key key, u64 *counters,
                            u32 *added) {
    u64 tag = hr_group_tag(key);
    for (u32 slot = hr_group_home(table, tag), probes = 1;;) {
        u64 *record = table->records + (u64)slot * record_words;
        /* Plain loads can come from the nearest cache. They may be stale, so only a match or another's tag is trusted.
         */
        u64 held = *record;
        if (held == tag && hr_record_has_key(table, record, key)) return slot;
        if (held == HR_NO_TAG && table->frozen) return HR_NO_ROW;
        if (held == HR_NO_TAG && hr_atomic_cas_u64(record, HR_NO_TAG, HR_BUSY_TAG) == HR_NO_TAG) {
            bool stored = hr_record_publish(table, record, key, tag, counters);
            *added += stored;
            return stored ? slot : HR_NO_ROW;
        }
        if (held < HR_FIRST_TAG || held == tag) {
            held = hr_load_acquire_u64(record);
            if (held == tag && hr_record_has_key(table, record, key)) return slot;
        }
        if (held < HR_FIRST_TAG) {
            hr_pause();
            continue;
        }
        if (hr_group_gives_up(table, counters, probes++)) return HR_NO_ROW;
        slot = hr_group_next(table, slot);
    }
}

HR_FN void hr_group_defer(hr_unplaced_rows rows, u64 *count, u32 row) {
    rows.deferred[hr_atomic_add_u64(count, 1)] = row;
}

HR_FN void hr_group_miss(const hr_group_table *table, hr_unplaced_rows rows, u64 *count, u32 row) {
    if (table->frozen)
        rows.missed[row] = 1;
    else
        hr_group_defer(rows, count, row);
}

/* Moves the records to an empty, larger table. */
HR_KERNEL(hr_group_rehash, hr_group_move_args) {
    u32 words = args->shape.words;
    for (i64 from = hr_grid_thread(); from < args->from.capacity; from += hr_grid_size()) {
        const u64 *record = args->from.records + from * words;
        if (record[0] == HR_NO_TAG) continue;
        u32 slot = hr_group_home(&args->to, record[0]);
        while (hr_atomic_cas_u64(args->to.records + (u64)slot * words, HR_NO_TAG, record[0]) != HR_NO_TAG)
            slot = hr_group_next(&args->to, slot);
        for (u32 i = 1; i < words; i++) args->to.records[(u64)slot * words + i] = record[i];
    }
}
