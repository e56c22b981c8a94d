/* Operations that take a row into a group table. `start` is the index of a record's first word in the table, `word`
 * counts from there, and `counter` is the first of the table's among the launch's. */
#pragma once

#include "kernels/operations/operation.h"
#include "kernels/operators/group_states.h"
#include "kernels/operators/group_table.h"

HR_OPERATION u64 hr_op_add_digit(const hr_group_digit *place, u64 code, u64 key, hr_has has, hr_failure *failed) {
    u64 digit = has ? key - place->low : place->span;
    *failed = has && digit >= place->span;
    return code + (*failed ? 0 : digit) * place->stride;
}

HR_OPERATION u64 hr_op_pack_key(u64 word, u64 key, hr_has has, hr_fixed bits, hr_fixed shift) {
    return has ? word | key << (64 - bits) >> (64 - bits) << shift : word;
}

HR_OPERATION u64 hr_op_pack_null(u64 word, hr_any key, hr_has has, hr_fixed shift) {
    return word | (u64)!has << shift;
}

HR_OPERATION u64 hr_op_high_word(hr_any value) {
    return value.high;
}

HR_OPERATION hr_any hr_op_view(str text, hr_has has) {
    hr_viewed_text viewed = hr_viewed(has ? text : hr_str(0, 0));
    return hr_any_of_words(viewed.head, viewed.tail);
}

/* A search gives the slot or HR_NO_ROW, and in its upper half whether it added the group. */
HR_FN u64 hr_found(u32 slot, u32 is_new, u64 *added) {
    *added += is_new;
    return (u64)is_new << 32 | slot;
}

HR_OPERATION u64 hr_op_find_code(const hr_group_table *table, hr_launch_counter *counters, u64 *added, bool takes,
                                 u64 code, hr_fixed record_words, hr_fixed counter) {
    if (!takes) return 0;
    u32 is_new = 0, slot = hr_group_find_code(table, (u32)record_words, code, counters + counter, &is_new);
    return hr_found(slot, is_new, added);
}

HR_OPERATION u64 hr_op_find_key(const hr_group_table *table, hr_launch_counter *counters, u64 *added, bool takes,
                                hr_arguments parts, hr_fixed record_words, hr_fixed counter, hr_fixed texts) {
    if (!takes) return 0;
    hr_group_key key = {parts, parts.count - 2 * (u32)texts, (u32)texts};
    u32 is_new = 0, slot = hr_group_find_key(table, (u32)record_words, key, counters + counter, &is_new);
    return hr_found(slot, is_new, added);
}

HR_OPERATION bool hr_op_is_found(u32 slot) {
    return slot != HR_NO_ROW;
}

HR_OPERATION bool hr_op_is_new(u64 found) {
    return found >> 32 != 0;
}

/* A row that has no slot is set aside. */
HR_OPERATION bool hr_op_is_placed(const hr_group_table *table, const hr_unplaced_rows *unplaced,
                                  hr_launch_counter *counters, u32 slot, hr_row_index row, hr_fixed counter) {
    if (slot == HR_NO_ROW) hr_group_miss(table, *unplaced, counters + counter, row);
    return slot != HR_NO_ROW;
}

HR_OPERATION u64 hr_op_record_start(u32 slot, hr_fixed record_words) {
    return (u64)slot * (u32)record_words;
}

HR_OPERATION void hr_op_defer_unless(const hr_unplaced_rows *unplaced, hr_launch_counter *counters, bool fitted,
                                     hr_row_index row, hr_fixed counter) {
    if (!fitted) hr_group_defer(*unplaced, counters + counter, row);
}

HR_OPERATION u64 hr_op_group_label(const hr_group_table *table, u64 start, u64 position, hr_fixed word) {
    return hr_first_offer(table->records + start + word, position + 1);
}

HR_OPERATION f64 hr_op_from_pivot(const hr_group_table *table, u64 start, bool takes, f64 value, hr_fixed word) {
    return takes ? hr_from_pivot(table->records + start + word, value) : 0;
}

/* False if the heap is full. */
HR_HEAVY_OPERATION bool hr_op_offer_champion(const hr_group_table *table, hr_launch_counter *counters, u64 start,
                                             bool takes, hr_any value, hr_fixed word, hr_fixed counter,
                                             hr_fixed is_text, hr_fixed sign) {
    u64 *taken = counters + counter + HR_GROUP_HEAP_TAKEN, *champion = table->records + start + word;
    if (!takes) return true;
    return is_text ? hr_champion_offer(table, taken, champion, hr_str_of_any(value), (i32)sign)
                   : hr_champion_offer_wide(table, taken, champion, hr_i128_of_any(value), (i32)sign);
}

/* The greatest score marks the greatest value, or with a `flip` of all ones the least. */
HR_OPERATION u64 hr_op_score(hr_any value, hr_fixed shape, hr_fixed flip) {
    if (HR_FAMILY_OF(shape) == HR_HELD_FLOAT) return hr_float_score(hr_as_float(value, (u32)shape), (u64)flip);
    return (HR_FAMILY_OF(shape) == HR_HELD_SIGNED ? hr_rank_i64((i64)value.low) : value.low) ^ (u64)flip;
}

/* None is zero. */
HR_OPERATION u64 hr_op_row_score(u64 position, hr_fixed wants_first) {
    return wants_first ? ~position : position + 1;
}

HR_OPERATION u32 hr_op_cache_cell(hr_group_cache *cache, const hr_cache_plan *plan, u32 slot, hr_fixed words) {
    return hr_cache_find(cache, plan->shape, (u32)words, slot);
}

/* Runs `update` on the cached words from `word` on, which are at `at`, `stride` apart. The record has them from `first`
 * on. It is written twice, so that the compiler knows which memory each atomic is in. */
#define HR_UPDATE_CACHED(update)                                                                                       \
    if (takes && cell != HR_NO_ROW) {                                                                                  \
        u32 stride = plan->shape.replicas;                                                                             \
        u64 *at = cache->cells + cell + (u32)word * stride;                                                            \
        update;                                                                                                        \
    } else if (takes) {                                                                                                \
        u32 stride = 1;                                                                                                \
        u64 *at = table->records + start + first + word;                                                               \
        update;                                                                                                        \
    }

HR_OPERATION void hr_op_add_whole(hr_group_cache *cache, const hr_cache_plan *plan, const hr_group_table *table,
                                  u64 start, u32 cell, bool takes, u64 amount, hr_fixed first,
                                  hr_fixed word){HR_UPDATE_CACHED(hr_atomic_add_u64(at, amount))}

HR_OPERATION void hr_op_raise_score(hr_group_cache *cache, const hr_cache_plan *plan, const hr_group_table *table,
                                    u64 start, u32 cell, bool takes, u64 score, hr_fixed first,
                                    hr_fixed word){HR_UPDATE_CACHED(hr_atomic_max_u64(at, score))}

HR_OPERATION void hr_op_add_float(hr_group_cache *cache, const hr_cache_plan *plan, const hr_group_table *table,
                                  u64 start, u32 cell, bool takes, f64 amount, hr_fixed first,
                                  hr_fixed word){HR_UPDATE_CACHED(hr_add_float(at, stride, amount, 0))}

HR_OPERATION void hr_op_add_wide(hr_group_cache *cache, const hr_cache_plan *plan, const hr_group_table *table,
                                 u64 start, u32 cell, bool takes, i128 amount, hr_fixed first,
                                 hr_fixed word){HR_UPDATE_CACHED(hr_add_wide(at, stride, amount))}

HR_OPERATION bool hr_op_record_holds(const hr_group_table *table, u64 start, u64 value, hr_fixed word) {
    return table->records[start + word] == value;
}

/* `witness` is the word that says whether the value is not null, or zero. False if the heap is full. */
HR_OPERATION bool hr_op_keep_chosen(const hr_group_table *table, hr_launch_counter *counters, u64 start, bool is_chosen,
                                    hr_any value, hr_has has, hr_fixed word, hr_fixed counter, hr_fixed shape,
                                    hr_fixed witness) {
    u64 *record = table->records + start;
    if (!is_chosen) return true;
    if (witness) record[witness] = has;
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT)
        return !has ||
               hr_record_set_text(table, counters + counter + HR_GROUP_HEAP_TAKEN, record + word, hr_str_of_any(value));
    record[word] = value.low;
    if (HR_TAKES_TWO_WORDS(shape)) record[word + 1] = value.high;
    return true;
}
