/* Operations that read a finished group table. `start` is the index of a record's first word. */
#pragma once

#include "kernels/operations/operation.h"
#include "kernels/operators/group_heap.h"
#include "kernels/operators/group_states.h"

HR_OPERATION bool hr_op_record_exceeds(const hr_group_table *table, u64 start, u64 least, hr_fixed word) {
    return table->records[start + word] > least;
}

/* A value that is held as it is, from the bit `shift` of its word. */
HR_OPERATION hr_any hr_op_record_value(const hr_group_table *table, u64 start, hr_fixed word, hr_fixed shape,
                                       hr_fixed shift) {
    const u64 *held = table->records + start + word;
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT) return hr_any_of_str(hr_record_text(table, held));
    return hr_any_of_words(held[0] >> shift, HR_TAKES_TWO_WORDS(shape) ? held[1] : 0);
}

HR_OPERATION bool hr_op_record_lacks_bit(const hr_group_table *table, u64 start, hr_fixed word, hr_fixed shift) {
    return !(table->records[start + word] >> shift & 1);
}

HR_OPERATION u64 hr_op_record_digit(const hr_group_table *table, const hr_group_digit *place, u64 start,
                                    hr_validity *valid, hr_fixed is_first, hr_fixed is_last) {
    u64 digit = table->records[start] - HR_FIRST_TAG;
    if (!is_first) digit /= place->stride;
    if (!is_last) digit %= place->radix;
    *valid = digit != place->span;
    return *valid ? place->low + digit : 0;
}

HR_OPERATION f64 hr_op_record_float_score(const hr_group_table *table, u64 start, hr_fixed word, hr_fixed flip) {
    return hr_float_of_score(table->records[start + word], (u64)flip);
}

/* With the bits of `flip` turned over, and `offset` added. */
HR_OPERATION u64 hr_op_record_score(const hr_group_table *table, u64 start, hr_fixed word, hr_fixed flip,
                                    hr_fixed offset) {
    return (table->records[start + word] ^ (u64)flip) + (u64)offset;
}

HR_HEAVY_OPERATION hr_any hr_op_record_champion(const hr_group_table *table, u64 start, hr_fixed word,
                                                hr_fixed is_text) {
    u64 champion = table->records[start + word];
    return is_text ? hr_any_of_str(hr_champion_text(table, champion))
                   : hr_any_of_i128(hr_champion_wide(table, champion));
}

HR_OPERATION i128 hr_op_record_wide_sum(const hr_group_table *table, u64 start, hr_failure *failed, hr_fixed word) {
    const u64 *sum = table->records + start + word;
    *failed = !hr_wide_sum_fits(sum);
    return hr_wide_of_words(sum[0], sum[1]);
}

HR_OPERATION f64 hr_op_record_float_sum(const hr_group_table *table, u64 start, hr_fixed word, hr_fixed gives_error) {
    hr_sum sum = hr_round_sum(hr_float_sum_at(table->records + start + word, 1));
    return gives_error ? sum.error : sum.total;
}

HR_OPERATION f64 hr_op_record_mean(const hr_group_table *table, u64 start, hr_fixed word, hr_fixed count) {
    const u64 *record = table->records + start;
    return hr_mean(hr_float_sum_at(record + word, 1), (f64)record[count]);
}

HR_OPERATION f64 hr_op_record_variance(const hr_group_table *table, u64 start, u64 ddof, hr_fixed word,
                                       hr_fixed count) {
    const u64 *record = table->records + start;
    return hr_variance(record + word, record[count], ddof);
}
