/* Operations on packed lists and structs. A `shape` is that of the items. */
#pragma once

#include "kernels/functions/decimal.h"
#include "kernels/functions/lists.h"
#include "kernels/operations/operation.h"

HR_FN hr_items hr_walk(str list, i64 shape) {
    return hr_items_of(list, HR_WIDTH_OF(shape), HR_FAMILY_OF(shape));
}

HR_FN hr_any hr_item_value(hr_items items) {
    if (items.kind == HR_HELD_TEXT) return hr_any_of_str(items.value);
    return items.kind == HR_HELD_FLOAT ? hr_any_of_words(hr_item_bits(items), 0) : hr_any_of_i128(hr_item_whole(items));
}

HR_FN void hr_put_value(hr_text_writer *out, hr_any value, bool valid, u32 shape) {
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT)
        hr_put_text_item(out, valid, hr_str_of_any(value));
    else if (HR_FAMILY_OF(shape) == HR_HELD_FLOAT)
        hr_put_float_item(out, valid, hr_as_float(value, shape), HR_WIDTH_OF(shape));
    else
        hr_put_item(out, valid, (u128)hr_i128_of_any(value), HR_WIDTH_OF(shape));
}

HR_HEAVY_OPERATION str hr_op_pack(const hr_launch_state *launch, hr_arguments items) {
    hr_text_writer out = hr_new_text_writer();
    do {
        HR_OVER_ARGUMENTS
        for (u32 i = 0; i < items.count; i++)
            hr_put_value(&out, hr_argument(items, i), hr_has_argument(items, i), items.operands[i]);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* A struct without its first fields: so many bytes of those of fixed width, and then so many of text. */
HR_HEAVY_OPERATION str hr_op_later_fields(str fields, hr_fixed bytes, hr_fixed texts) {
    hr_items items = hr_items_of(fields, 0, HR_HELD_TEXT);
    items.end = bytes < fields.size ? (u32)bytes : fields.size;
    hr_skip_items(&items, (u64)texts);
    return hr_str_between(fields, items.end, fields.size);
}

HR_HEAVY_OPERATION hr_any hr_op_list_get(str list, i64 index, hr_validity *valid, hr_fixed shape) {
    hr_items items = hr_walk(list, shape);
    *valid = hr_seek_item(&items, index) && items.valid;
    return hr_item_value(items);
}

HR_HEAVY_OPERATION hr_any hr_op_first_item(str list, hr_validity *valid, hr_fixed shape) {
    return hr_op_list_get(list, 0, valid, shape);
}

HR_HEAVY_OPERATION u32 hr_op_list_len(str list, hr_fixed shape) {
    return hr_count_items(hr_walk(list, shape));
}

HR_HEAVY_OPERATION u32 hr_op_list_count(str list, str wanted, hr_fixed shape) {
    return hr_count_same_items(hr_walk(list, shape), hr_item_from(hr_walk(wanted, shape), 0));
}

HR_HEAVY_OPERATION u32 hr_op_list_extreme(str list, hr_validity *valid, hr_fixed shape, hr_fixed sign) {
    u32 position = hr_extreme_item(hr_walk(list, shape), (i32)sign);
    *valid = position != HR_NOWHERE;
    return position;
}

/* It fails where a decimal's sum would. */
HR_HEAVY_OPERATION i128 hr_op_list_sum_whole(str list, hr_failure *failed, hr_fixed shape) {
    u128 sum = 0;
    for (hr_items items = hr_walk(list, shape); hr_next_item(&items);) {
        sum += (u128)hr_item_whole(items);
        if (!hr_decimal_fits((i128)sum, 38)) *failed = true;
    }
    return (i128)sum;
}

HR_HEAVY_OPERATION f64 hr_op_list_sum_float(str list, hr_fixed shape) {
    u32 count;
    return hr_sum_of_numbers(hr_walk(list, shape), &count);
}

HR_HEAVY_OPERATION f64 hr_op_list_mean(str list, hr_validity *valid, hr_fixed shape) {
    u32 count;
    f64 sum = hr_sum_of_numbers(hr_walk(list, shape), &count);
    *valid = count > 0;
    return *valid ? sum / count : 0;
}

HR_HEAVY_OPERATION f64 hr_op_list_var(str list, u32 ddof, hr_validity *valid, hr_fixed shape) {
    u32 count;
    f64 squares = hr_squared_deviations(hr_walk(list, shape), &count);
    *valid = count > ddof;
    return *valid ? squares / (count - ddof) : 0;
}

HR_HEAVY_OPERATION str hr_op_list_slice(str list, i64 offset, u64 length, hr_fixed shape) {
    return hr_slice_items(hr_walk(list, shape), offset, length);
}

HR_HEAVY_OPERATION str hr_op_list_drop_nulls(const hr_launch_state *launch, str list, hr_fixed shape) {
    return hr_thin_items(launch, hr_walk(list, shape), 0, 1, false);
}

HR_HEAVY_OPERATION str hr_op_list_gather_every(const hr_launch_state *launch, str list, u64 step, u64 offset,
                                               hr_fixed shape) {
    return hr_thin_items(launch, hr_walk(list, shape), offset, step, true);
}

HR_HEAVY_OPERATION str hr_op_list_gather(const hr_launch_state *launch, str list, str indices, bool may_be_outside,
                                         hr_failure *failed, hr_fixed shape) {
    bool outside = false;
    str gathered = hr_gather_items(launch, hr_walk(list, shape), indices, &outside);
    *failed = outside && !may_be_outside;
    return gathered;
}

HR_HEAVY_OPERATION str hr_op_list_sort(const hr_launch_state *launch, str list, bool descending, bool nulls_last,
                                       hr_fixed shape) {
    return hr_sort_items(launch, hr_walk(list, shape), descending, nulls_last);
}

HR_HEAVY_OPERATION str hr_op_list_sort_key(const hr_launch_state *launch, str list, hr_fixed shape) {
    return hr_items_sort_key(launch, hr_walk(list, shape));
}

HR_HEAVY_OPERATION str hr_op_list_join(const hr_launch_state *launch, str list, str separator, hr_fixed shape) {
    return hr_join_items(launch, hr_walk(list, shape), separator);
}

HR_HEAVY_OPERATION str hr_op_list_range(const hr_launch_state *launch, i64 start, i64 end, i64 step, hr_validity *valid,
                                        hr_fixed shape) {
    *valid = step != 0;
    return *valid ? hr_range_items(launch, start, end, step, HR_WIDTH_OF(shape)) : hr_str(0, 0);
}

HR_HEAVY_OPERATION str hr_op_list_repeat(const hr_launch_state *launch, str list, u64 times) {
    return hr_repeat_text(launch, list, times);
}

HR_HEAVY_OPERATION str hr_op_split(const hr_launch_state *launch, str text, str separator, u64 limit, bool inclusive) {
    return hr_split_text(launch, text, separator, limit, inclusive);
}

HR_HEAVY_OPERATION str hr_op_regex_split(const hr_launch_state *launch, str text, str compiled, bool inclusive) {
    return hr_regex_split(launch, text, compiled, inclusive);
}

HR_HEAVY_OPERATION str hr_op_regex_extract_all(const hr_launch_state *launch, str text, str compiled) {
    return hr_regex_extract_all(launch, text, compiled);
}

/* The steps of a loop over lists' items. `rest` is what is left of a list, and `out` holds an hr_text_writer. */

HR_HEAVY_OPERATION bool hr_op_has_item(str rest, hr_fixed shape) {
    hr_items items = hr_walk(rest, shape);
    return hr_next_item(&items);
}

HR_HEAVY_OPERATION hr_any hr_op_take_item(str *rest, hr_validity *valid, hr_fixed shape) {
    hr_items items = hr_item_from(hr_walk(*rest, shape), 0);
    *rest = hr_str_between(*rest, items.end, rest->size);
    *valid = items.valid;
    return hr_item_value(items);
}

HR_FN hr_text_writer hr_writer_in(i128 out) {
    hr_text_writer writer = {(u8 *)(u64)out, (u64)(out >> 64)};
    return writer;
}

HR_HEAVY_OPERATION void hr_op_put_item(i128 *out, hr_any value, hr_has has, hr_fixed shape) {
    hr_text_writer writer = hr_writer_in(*out);
    hr_put_value(&writer, value, has, (u32)shape);
    *out = hr_wide_of_words((u64)writer.bytes, writer.size);
}

HR_HEAVY_OPERATION bool hr_op_start_writing(const hr_launch_state *launch, i128 *out) {
    hr_text_writer writer = hr_writer_in(*out);
    bool starts = hr_start_writing(&writer, launch);
    *out = hr_wide_of_words((u64)writer.bytes, writer.size);
    return starts;
}

HR_HEAVY_OPERATION str hr_op_written(i128 out) {
    return hr_written_text(hr_writer_in(out));
}
