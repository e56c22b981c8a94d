/* Operations that compare, hash and choose among values. */
#pragma once

#include "kernels/functions/float.h"
#include "kernels/functions/text_search.h"
#include "kernels/operations/operation.h"
#include "kernels/order.h"

HR_FN bool hr_order_is_among(bool less, bool greater, i64 orders) {
    return (orders & (less ? HR_IS_LESS : greater ? HR_IS_GREATER : HR_IS_EQUAL)) != 0;
}

HR_FN bool hr_same_value(hr_any a, hr_any b, u32 shape) {
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT) return hr_str_equal(hr_str_of_any(a), hr_str_of_any(b));
    if (HR_FAMILY_OF(shape) == HR_HELD_FLOAT) return hr_equal_f64(hr_as_float(a, shape), hr_as_float(b, shape));
    return a.low == b.low && (!HR_TAKES_TWO_WORDS(shape) || a.high == b.high);
}

/* Negative, zero or positive. */
HR_FN i32 hr_compare_values(hr_any a, hr_any b, u32 shape) {
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT) return hr_str_compare(hr_str_of_any(a), hr_str_of_any(b));
    bool is_float = HR_FAMILY_OF(shape) == HR_HELD_FLOAT;
    i128 left = is_float ? (i128)hr_rank_f64(hr_as_float(a, shape)) : hr_as_whole(a, shape);
    i128 right = is_float ? (i128)hr_rank_f64(hr_as_float(b, shape)) : hr_as_whole(b, shape);
    return (i32)(left > right) - (i32)(left < right);
}

HR_OPERATION bool hr_op_compare_signed(i64 a, i64 b, hr_fixed orders) {
    return hr_order_is_among(a < b, b < a, orders);
}

HR_OPERATION bool hr_op_compare_whole(i128 a, i128 b, hr_fixed orders) {
    return hr_order_is_among(a < b, b < a, orders);
}

HR_OPERATION bool hr_op_compare_float(f64 a, f64 b, hr_fixed orders) {
    return hr_order_is_among(hr_less_f64(a, b), hr_less_f64(b, a), orders);
}

HR_OPERATION bool hr_op_compare_text(str a, str b, hr_fixed orders) {
    i32 order = hr_str_compare(a, b);
    return hr_order_is_among(order < 0, 0 < order, orders);
}

HR_OPERATION bool hr_op_equal_text(str a, str b, hr_fixed orders) {
    return hr_order_is_among(!hr_str_equal(a, b), false, orders);
}

HR_OPERATION bool hr_op_equal_literal(str text, str literal, hr_fixed orders) {
    return hr_order_is_among(!hr_equals_literal(text, literal), false, orders);
}

/* `holds` is the comparison of the two where neither is null. */
HR_OPERATION bool hr_op_compare_missing(hr_any a, hr_has has_a, hr_any b, hr_has has_b, bool holds, hr_fixed orders) {
    return has_a && has_b ? holds : hr_order_is_among(has_a != has_b, false, orders);
}

HR_OPERATION bool hr_op_starts_run(bool starts, hr_any key, hr_has has_key, hr_any earlier, hr_has has_earlier,
                                   hr_fixed shape) {
    return starts || has_key != has_earlier || (has_key && !hr_same_value(key, earlier, (u32)shape));
}

HR_OPERATION bool hr_op_and(bool a, hr_has has_a, bool b, hr_has has_b, hr_validity *valid) {
    bool result = (!has_a || a) && (!has_b || b);
    *valid = (has_a && has_b) || !result;
    return result;
}

HR_OPERATION bool hr_op_or(bool a, hr_has has_a, bool b, hr_has has_b, hr_validity *valid) {
    bool result = (has_a && a) || (has_b && b);
    *valid = (has_a && has_b) || result;
    return result;
}

HR_OPERATION bool hr_op_not(bool value) {
    return !value;
}

HR_OPERATION bool hr_op_holds(bool condition, hr_has has) {
    return has && condition;
}

HR_OPERATION bool hr_op_holds_too(bool condition, hr_has has, bool also) {
    return has && condition && also;
}

HR_OPERATION bool hr_op_is_valid(hr_any value, hr_has has, hr_fixed wanted) {
    return has == (wanted != 0);
}

HR_OPERATION hr_any hr_op_same(hr_any value) {
    return value;
}

HR_OPERATION hr_any hr_op_only_if(hr_any value, bool condition, hr_validity *valid) {
    *valid = condition;
    return value;
}

HR_OPERATION hr_any hr_op_choose(bool takes_first, hr_any a, hr_has has_a, hr_any b, hr_has has_b, hr_validity *valid) {
    *valid = takes_first ? has_a : has_b;
    return takes_first ? a : b;
}

HR_OPERATION hr_any hr_op_coalesce(hr_any a, hr_has has_a, hr_any b, hr_has has_b, hr_validity *valid) {
    *valid = has_a || has_b;
    return has_a ? a : b;
}

/* The one whose order against the other is `wanted`. A null loses to any value, and so does NaN. */
HR_OPERATION hr_any hr_op_extreme(hr_any a, hr_has has_a, hr_any b, hr_has has_b, hr_validity *valid, hr_fixed shape,
                                  hr_fixed wanted) {
    *valid = has_a || has_b;
    if (!has_a || !has_b) return has_a ? a : b;
    if (HR_FAMILY_OF(shape) == HR_HELD_FLOAT) {
        f64 x = hr_as_float(a, (u32)shape), y = hr_as_float(b, (u32)shape);
        return x != x || hr_order_is_among(y < x, x < y, wanted) ? b : a;
    }
    i32 order = hr_compare_values(b, a, (u32)shape);
    return hr_order_is_among(order < 0, 0 < order, wanted) ? b : a;
}

HR_OPERATION i128 hr_op_clip_whole(i128 value, hr_has has, i128 low, hr_has has_low, i128 high, hr_has has_high,
                                   hr_validity *valid) {
    *valid = has;
    return has_low && value < low ? low : has_high && value > high ? high : value;
}

HR_OPERATION f64 hr_op_clip_float(f64 value, hr_has has, f64 low, hr_has has_low, f64 high, hr_has has_high,
                                  hr_validity *valid) {
    *valid = has;
    return has_low && value < low ? low : has_high && value > high ? high : value;
}

HR_OPERATION hr_any hr_op_require(hr_any value, hr_has has, bool condition, hr_has has_condition, hr_validity *valid,
                                  hr_failure *failed) {
    *failed = has_condition && !condition;
    *valid = has;
    return value;
}

HR_OPERATION u64 hr_op_rank_float(f64 value) {
    return hr_rank_f64(value);
}

HR_OPERATION u64 hr_op_rank_signed(i64 value) {
    return hr_rank_i64(value);
}

HR_OPERATION u64 hr_op_hash(u64 hash, hr_any key, hr_has has, hr_fixed shape) {
    if (!has) return hr_hash_word(hash, 0xA0761D6478BD642Full);
    if (HR_FAMILY_OF(shape) == HR_HELD_TEXT) return hr_hash_str(hash + 1, hr_str_of_any(key));
    if (HR_FAMILY_OF(shape) == HR_HELD_FLOAT) key.low = hr_rank_f64(hr_as_float(key, (u32)shape));
    hash = hr_hash_word(hash + 1, key.low);
    return HR_TAKES_TWO_WORDS(shape) ? hr_hash_word(hash, key.high) : hash;
}

/* True for about one position in `stride`, scattered. */
HR_HEAVY_OPERATION bool hr_op_is_drawn(u64 position, u64 stride) {
    return hr_mix(position) % stride == 0;
}
