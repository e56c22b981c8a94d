/* Operations that look a value up among literals. */
#pragma once

#include "kernels/functions/lookup.h"
#include "kernels/operations/operation.h"

HR_OPERATION i32 hr_op_index_in_list(hr_any value, str list, hr_validity *valid, hr_fixed shape) {
    u32 family = HR_FAMILY_OF(shape);
    i32 position = family == HR_HELD_TEXT    ? hr_list_find_text(list, hr_str_of_any(value))
                   : family == HR_HELD_FLOAT ? hr_list_find_float(list, hr_as_float(value, (u32)shape))
                                             : hr_list_find_whole(list, hr_as_whole(value, (u32)shape));
    *valid = position >= 0;
    return position;
}

HR_OPERATION bool hr_op_is_in_list(hr_any value, str list, hr_fixed shape) {
    bool found;
    hr_op_index_in_list(value, list, &found, shape);
    return found;
}

HR_OPERATION hr_any hr_op_list_member(i32 position, str list, hr_validity *valid, hr_fixed shape) {
    const hr_list_entry *entry = hr_list_at(list, position);
    *valid = entry != 0;
    if (!entry) return hr_any_of_words(0, 0);
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT) return hr_any_of_str(hr_list_text(list, entry));
    bool is_f32 = shape == HR_SHAPE(HR_HELD_FLOAT, 4);
    return is_f32 ? hr_any_of_f32((f32)hr_f64_of_bits(entry->key)) : hr_any_of_words(entry->key, entry->rest);
}

HR_OPERATION i64 hr_op_step(i64 value, str steps) {
    return hr_step_amount(steps, value);
}
