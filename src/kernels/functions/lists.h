/* Functions of one packed list, which one thread walks. */
#pragma once

#include "kernels/functions/items.h"
#include "kernels/functions/regex_match.h"
#include "kernels/functions/text_edits.h"

/* A negative offset counts from the end; what then lies before the start still uses up `length`. */
HR_FN str hr_slice_items(hr_items items, i64 offset, u64 length) {
    if (offset < 0) offset += hr_count_items(items);
    if (offset < 0) {
        u64 missing = 0 - (u64)offset;
        length = length > missing ? length - missing : 0;
        offset = 0;
    }
    hr_skip_items(&items, (u64)offset);
    u32 start = items.end;
    hr_skip_items(&items, length);
    return hr_str_between(items.list, start, items.end);
}

HR_FN u32 hr_count_same_items(hr_items items, hr_items wanted) {
    u32 count = 0;
    while (hr_next_item(&items)) count += hr_same_item(items, wanted);
    return count;
}

/* The position of the first least item, or with a negative `sign` the first greatest; of texts, as in Polars, the
 * last greatest. NaN is taken only for want of anything else, and HR_NOWHERE for want of that. */
HR_FN u32 hr_extreme_item(hr_items items, i32 sign) {
    u32 found = HR_NOWHERE;
    bool found_nan = false;
    hr_items best = items;
    for (u32 index = 0; hr_next_item(&items); index++) {
        bool is_nan = items.kind == HR_HELD_FLOAT && hr_item_number(items) != hr_item_number(items);
        if (!items.valid) continue;
        bool is_better = found_nan || sign * hr_compare_items(items, best) < (sign < 0 && items.kind == HR_HELD_TEXT);
        if (found != HR_NOWHERE && (is_nan || !is_better)) continue;
        found = index;
        found_nan = is_nan;
        best = items;
    }
    return found;
}

HR_FN f64 hr_sum_of_numbers(hr_items items, u32 *count) {
    f64 sum = 0;
    for (*count = 0; hr_next_item(&items); *count += items.valid) sum += hr_item_number(items);
    return sum;
}

HR_FN f64 hr_squared_deviations(hr_items items, u32 *count) {
    f64 sum = hr_sum_of_numbers(items, count), squares = 0;
    while (hr_next_item(&items)) {
        f64 deviation = hr_item_number(items) - sum / *count;
        if (items.valid) squares += deviation * deviation;
    }
    return squares;
}

/* Every `step`th item from `offset` on. */
HR_SLOW_FN str hr_thin_items(const hr_launch_state *launch, hr_items all, u64 offset, u64 step, bool keeps_nulls) {
    hr_text_writer out = hr_new_text_writer();
    do {
        hr_items items = all;
        for (hr_skip_items(&items, offset); hr_next_item(&items); hr_skip_items(&items, step - 1))
            if (items.valid || keeps_nulls) hr_put_text(&out, hr_whole_item(items));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* `indices` holds Int64. Sets *outside if one is not null and has no item. */
HR_SLOW_FN str hr_gather_items(const hr_launch_state *launch, hr_items all, str indices, bool *outside) {
    hr_text_writer out = hr_new_text_writer();
    do {
        for (hr_items index = hr_items_of(indices, 8, HR_HELD_SIGNED); hr_next_item(&index);) {
            hr_items item = all;
            bool found = index.valid && hr_seek_item(&item, (i64)hr_item_bits(index));
            *outside |= index.valid && !found;
            if (found)
                hr_put_text(&out, hr_whole_item(item));
            else
                hr_put_null_item(&out, all.width);
        }
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_SLOW_FN str hr_repeat_text(const hr_launch_state *launch, str text, u64 times) {
    hr_text_writer out = hr_new_text_writer();
    out.size = (times > HR_MAX_TEXT_SIZE ? HR_MAX_TEXT_SIZE + 1 : times) * text.size;
    if (hr_start_writing(&out, launch))
        for (; times > 0; times--) hr_put_text(&out, text);
    return hr_written_text(out);
}

/* The integers from `start` up to `end`, each cut to `width` bytes. `step` is not zero. */
HR_SLOW_FN str hr_range_items(const hr_launch_state *launch, i64 start, i64 end, i64 step, u32 width) {
    if (step > 0 ? start >= end : start <= end) return hr_str(0, 0);
    u64 count =
        1 + (step > 0 ? ((u64)end - (u64)start - 1) / (u64)step : ((u64)start - (u64)end - 1) / (0 - (u64)step));
    hr_text_writer out = hr_new_text_writer();
    out.size = count > HR_MAX_TEXT_SIZE ? count : count * (width + 1);
    if (hr_start_writing(&out, launch))
        for (u64 i = 0; i < count; i++) hr_put_item(&out, true, (u64)start + i * (u64)step, width);
    return hr_written_text(out);
}

HR_SLOW_FN str hr_join_items(const hr_launch_state *launch, hr_items all, str separator) {
    hr_text_writer out = hr_new_text_writer();
    do {
        bool started = false;
        for (hr_items items = all; hr_next_item(&items);)
            if (items.valid) hr_put_separated(&out, separator, items.value, &started);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* At most `limit` parts, of which the last holds the rest. An empty separator gives the characters. With `inclusive`
 * the parts keep their separators, and an empty last one is left out. */
HR_SLOW_FN str hr_split_text(const hr_launch_state *launch, str text, str separator, u64 limit, bool inclusive) {
    hr_text_writer out = hr_new_text_writer();
    do {
        u32 start = 0;
        for (u64 count = 1; count < limit && start < text.size; count++) {
            u32 place = separator.size ? hr_find_text(text, separator, start) : hr_after_match(text, start, 0);
            if (place == HR_NOWHERE) break;
            hr_put_text_item(&out, true, hr_str_between(text, start, place + (inclusive ? separator.size : 0)));
            start = place + separator.size;
        }
        if (start < text.size || (separator.size && !inclusive))
            hr_put_text_item(&out, true, hr_str_between(text, start, text.size));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_SLOW_FN str hr_regex_extract_all(const hr_launch_state *launch, str text, str compiled) {
    hr_text_writer out = hr_new_text_writer();
    do {
        for (hr_text_span match = hr_no_span(); (match = hr_regex_next(text, compiled, match)).start != HR_NOWHERE;)
            hr_put_text_item(&out, true, hr_str_between(text, match.start, match.end));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_SLOW_FN str hr_regex_split(const hr_launch_state *launch, str text, str compiled, bool inclusive) {
    hr_text_writer out = hr_new_text_writer();
    do {
        u32 start = 0;
        for (hr_text_span match = hr_no_span(); (match = hr_regex_next(text, compiled, match)).start != HR_NOWHERE;) {
            hr_put_text_item(&out, true, hr_str_between(text, start, inclusive ? match.end : match.start));
            start = match.end;
        }
        if (start < text.size || !inclusive || !text.size)
            hr_put_text_item(&out, true, hr_str_between(text, start, text.size));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

typedef struct {
    hr_items items;
    i32 sign, null_sign;
} hr_item_order;

/* For the items that start at two bytes. Ties keep their order. */
HR_FN bool hr_item_is_before(hr_item_order order, u32 first, u32 second) {
    hr_items a = hr_item_from(order.items, first), b = hr_item_from(order.items, second);
    i32 side = a.valid && b.valid ? order.sign * hr_compare_items(a, b) : order.null_sign * (b.valid - a.valid);
    return side ? side < 0 : first < second;
}

HR_FN void hr_sift_item(hr_item_order order, u32 *starts, u32 at, u32 count) {
    u32 moved = starts[at];
    for (u32 child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && hr_item_is_before(order, starts[child], starts[child + 1]);
        if (!hr_item_is_before(order, moved, starts[child])) break;
        starts[at] = starts[child];
    }
    starts[at] = moved;
}

/* A heap sort of where the items start. */
HR_SLOW_FN str hr_sort_items(const hr_launch_state *launch, hr_items items, bool descending, bool nulls_last) {
    hr_item_order order = {items, descending ? -1 : 1, nulls_last ? 1 : -1};
    u32 count = hr_count_items(items);
    if (count < 2) return items.list;
    hr_text_writer out = hr_new_text_writer();
    out.size = items.list.size + 4 * ((u64)count + 1);
    if (!hr_start_writing(&out, launch)) return hr_written_text(out);
    u32 *starts = (u32 *)(((u64)out.bytes + items.list.size + 3) & ~3ull);
    for (u32 i = 0; hr_next_item(&items); i++) starts[i] = items.start;
    for (u32 turn = count + count / 2; turn-- > 1;) {
        bool builds = turn >= count;
        if (!builds) {
            u32 last = starts[0];
            starts[0] = starts[turn];
            starts[turn] = last;
        }
        hr_sift_item(order, starts, builds ? turn - count : 0, builds ? count : turn);
    }
    for (u32 i = 0; i < count; i++) hr_put_text(&out, hr_whole_item(hr_item_from(items, starts[i])));
    return hr_written_text(out);
}

/* Bytes that order as lists do: item by item, with null the least, and then by length. */
HR_SLOW_FN str hr_items_sort_key(const hr_launch_state *launch, hr_items all) {
    hr_text_writer out = hr_new_text_writer();
    do {
        for (hr_items items = all; hr_next_item(&items);) {
            hr_put_byte(&out, items.valid);
            if (!items.valid) continue;
            if (items.kind == HR_HELD_TEXT) {
                for (u32 at = 0; at < items.value.size; at++) {
                    hr_put_byte(&out, items.value.bytes[at]);
                    if (!items.value.bytes[at]) hr_put_byte(&out, 1);
                }
                hr_put_little_endian(&out, 0, 2);
                continue;
            }
            bool is_float = items.kind == HR_HELD_FLOAT;
            u32 width = is_float ? 8 : items.width;
            u128 rank = is_float ? (u128)hr_rank_f64(hr_item_number(items)) : (u128)hr_item_whole(items);
            if (items.kind == HR_HELD_SIGNED) rank ^= (u128)1 << (8 * width - 1);
            while (width-- > 0) hr_put_byte(&out, (u8)(rank >> (8 * width)));
        }
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
