/* Operations that bring values in from parameters and columns, and write them out. */
#pragma once

#include "kernels/operations/operation.h"
#include "kernels/operators/pipeline.h"

HR_OPERATION i64 hr_op_constant(hr_fixed value) {
    return value;
}

HR_OPERATION hr_any hr_op_null(hr_validity *valid) {
    *valid = false;
    return hr_any_of_words(0, 0);
}

HR_OPERATION u64 hr_op_word_literal(const u64 *word) {
    return *word;
}

HR_OPERATION hr_any hr_op_float_literal(const u64 *bits) {
    return hr_any_of_words(*bits, 0);
}

HR_OPERATION i128 hr_op_wide_literal(const hr_word_pair *words) {
    return hr_i128_of_any(*words);
}

HR_OPERATION str hr_op_text_literal(const str *text) {
    return *text;
}

HR_OPERATION u32 hr_op_row(hr_row_index row) {
    return row;
}

HR_OPERATION u32 hr_op_item(hr_item_index item) {
    return item;
}

HR_OPERATION i64 hr_op_position(const i64 *earlier, hr_row_index row) {
    return *earlier + row;
}

HR_OPERATION u32 hr_op_previous_row(hr_row_index row) {
    return row - (row > 0);
}

HR_OPERATION u32 hr_op_row_below(u32 row, u64 end, hr_validity *valid) {
    *valid = row < end;
    return row;
}

HR_FN hr_any hr_load_plain(const hr_device_column *column, u32 at, u32 shape) {
    u32 width = HR_WIDTH_OF(shape);
    if (width == 8) return hr_any_of_words(((const u64 *)column->values)[at], 0);
    if (width == 0) return hr_any_of_str(hr_view_text((const hr_view *)column->values + at, column->heap));
    if (width == 16) return hr_any_of_i128(((const i128 *)column->values)[at]);
    return hr_any_of_words(hr_extend(hr_load_narrow(column->values, width, at), shape), 0);
}

HR_OPERATION hr_any hr_op_load(const hr_device_column *column, u32 row, hr_validity *valid, hr_fixed shape,
                               hr_fixed is_encoded, hr_fixed is_nullable, hr_fixed is_boolean) {
    u32 at = is_encoded ? hr_row_or_code(column, row) : row;
    bool may_be_offset = is_encoded && HR_FAMILY_OF(shape) < HR_HELD_FLOAT && !HR_TAKES_TWO_WORDS(shape);
    hr_any value = hr_any_of_words(0, 0);
    if (!may_be_offset || column->encoding != HR_OFFSET) value = hr_load_plain(column, at, (u32)shape);
    if (may_be_offset) value.low += hr_offset_part(column, at);
    if (is_boolean) value.low = value.low != 0;
    if (is_nullable) *valid = hr_is_valid(column->valid, row);
    return value;
}

/* A table has a result for each entry of the column's dictionary, and after them for a null. */
HR_FN u32 hr_entry_of_row(const hr_device_column *column, u64 entries, u32 row) {
    return hr_is_valid(column->valid, row) ? hr_row_or_code(column, row) : (u32)entries;
}

HR_OPERATION bool hr_op_verdict(const hr_device_column *tested, const hr_device_column *verdicts, const u64 *entries,
                                hr_row_index row) {
    return ((const u8 *)verdicts->values)[hr_entry_of_row(tested, *entries, row)] != 0;
}

HR_OPERATION u32 hr_op_entry(const hr_device_column *column, const u64 *entries, const u64 *untabled_rows,
                             hr_row_index row, hr_validity *valid) {
    *valid = *untabled_rows == 0;
    return *valid ? hr_entry_of_row(column, *entries, row) : 0;
}

HR_OPERATION void hr_op_store(const hr_output *output, hr_any value, hr_has has, hr_item_index item, hr_fixed shape,
                              hr_fixed is_nullable) {
    u32 width = HR_WIDTH_OF(shape);
    if (is_nullable) output->valid[item] = has;
    if (!has) value = hr_any_of_words(0, 0);
    if (width == 8)
        ((u64 *)output->values)[item] = value.low;
    else if (width == 4)
        ((u32 *)output->values)[item] = (u32)value.low;
    else if (width == 1)
        ((u8 *)output->values)[item] = (u8)value.low;
    else if (width == 2)
        ((u16 *)output->values)[item] = (u16)value.low;
    else
        ((i128 *)output->values)[item] = hr_i128_of_any(value);
}

HR_OPERATION void hr_op_store_text(const hr_output *output, str text, hr_has has, u64 *long_bytes, hr_item_index item,
                                   hr_fixed is_nullable) {
    if (is_nullable) output->valid[item] = has;
    ((hr_view *)output->values)[item] = hr_loose_view(has ? text : hr_str(0, 0), long_bytes);
}

HR_OPERATION void hr_op_flag(const hr_output *flags, hr_item_index item, hr_fixed flag) {
    ((u8 *)flags->values)[item] = (u8)flag;
}
