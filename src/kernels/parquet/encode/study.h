/* Each row group's least and greatest value, and its dictionary, whose entries come in the order of their first use. */
#pragma once

#include "kernels/order.h"
#include "kernels/parquet/encode/plain.h"

HR_FN f64 hr_float_of_value(const hr_leaf_values *values, u32 index) {
    u64 bits = (u64)hr_number_of_value(values, index);
    return values->width == sizeof(f32) ? (f64)hr_f32_of_bits((u32)bits) : hr_f64_of_bits(bits);
}

HR_FN bool hr_value_is_below(const hr_leaf_values *values, u32 a, u32 b) {
    if (values->stored_as == HR_AS_TEXT)
        return hr_str_compare(hr_bytes_of_value(values, a), hr_bytes_of_value(values, b)) < 0;
    if (values->stored_as == HR_AS_FLOAT) return hr_float_of_value(values, a) < hr_float_of_value(values, b);
    return hr_number_of_value(values, a) < hr_number_of_value(values, b);
}

HR_FN void hr_offer_bound(const hr_leaf_values *values, u32 *bound, u32 offer, bool is_least) {
    for (u32 held = hr_load_relaxed_u32(bound), seen;
         hr_value_is_below(values, is_least ? offer : held, is_least ? held : offer); held = seen)
        if ((seen = hr_atomic_cas_u32(bound, held, offer)) == held) return;
}

/* Readers differ on where NaN lies, so a group that has one gets no bounds. */
HR_KERNEL(hr_find_bounds, hr_study_values_args) {
    const hr_leaf_values *values = &args->values;
    for (u32 block = hr_block(); block < args->group_count * HR_BLOCKS_PER_STRETCH; block += hr_blocks()) {
        hr_group_study *group = args->groups + block / HR_BLOCKS_PER_STRETCH;
        u32 least = group->first + hr_first_in_stretch(block), greatest = least, end = group->first + group->count;
        if (least >= end) continue;
        for (u32 i = least; i < end; i += HR_STRETCH_STEP) {
            if (values->stored_as == HR_AS_FLOAT && isnan(hr_float_of_value(values, i))) group->is_unbounded = 1;
            if (hr_value_is_below(values, i, least)) least = i;
            if (hr_value_is_below(values, greatest, i)) greatest = i;
        }
        hr_offer_bound(values, &group->least, least, true);
        hr_offer_bound(values, &group->greatest, greatest, false);
    }
}

/* The format wants a least zero to be negative, and a greatest one positive. */
HR_KERNEL(hr_store_bounds, hr_study_values_args) {
    const hr_leaf_values *values = &args->values;
    for (i64 i = hr_grid_thread(); i < 2 * (i64)args->group_count; i += hr_grid_size()) {
        hr_group_study *group = args->groups + i / 2;
        hr_stored_bound *bound = group->bounds + i % 2;
        u32 index = i % 2 ? group->greatest : group->least;
        if (!group->count) continue;
        str text = hr_bytes_of_value(values, index);
        bound->size = values->stored_as == HR_AS_TEXT ? text.size : values->stored_width;
        if (bound->size > HR_LONGEST_BOUND)
            group->is_unbounded = 1;
        else if (values->stored_as == HR_AS_TEXT)
            hr_store_text(bound->bytes, text);
        else if (values->stored_as == HR_AS_FLOAT && hr_float_of_value(values, index) == 0)
            hr_store_number(bound->bytes, values, (i128)(i % 2 == 0) << (8 * bound->size - 1));
        else
            hr_store_number(bound->bytes, values, hr_number_of_value(values, index));
    }
}

/* False once the group has too many distinct values. */
HR_FN bool hr_enter_value(const hr_study_values_args *args, hr_group_study *group, u32 index) {
    str own = hr_bytes_of_value(&args->values, index);
    u32 first = group->first, count = group->count, slot = (u32)hr_mul_high_u64(hr_hash_str(0, own), count);
    for (; hr_load_relaxed_u32(&group->distinct) <= group->most_distinct; slot = slot + 1 < count ? slot + 1 : 0) {
        u32 *holder = args->slots + first + slot, held = hr_load_relaxed_u32(holder);
        if (held == HR_NO_ROW) held = hr_atomic_cas_u32(holder, HR_NO_ROW, index);
        if (held == HR_NO_ROW) {
            hr_atomic_add_u32(&group->distinct, 1);
            if (args->values.stored_as == HR_AS_TEXT) hr_atomic_add_u64(&group->distinct_bytes, own.size);
        } else if (!hr_str_equal(own, hr_bytes_of_value(&args->values, held))) {
            continue;
        } else if (index < held) {
            hr_atomic_min_u32(holder, index);
        }
        args->codes[index] = first + slot;
        return true;
    }
    return false;
}

HR_KERNEL(hr_count_distinct, hr_study_values_args) {
    for (u32 block = hr_block(); block < args->group_count * HR_BLOCKS_PER_STRETCH; block += hr_blocks()) {
        hr_group_study *group = args->groups + block / HR_BLOCKS_PER_STRETCH;
        for (u32 place = hr_first_in_stretch(block); place < group->count; place += HR_STRETCH_STEP)
            if (!hr_enter_value(args, group, group->first + place)) break;
    }
}

/* Without `firsts_before`, it flags the first values. With their sums, it lists them and gives each value its code. */
HR_KERNEL(hr_number_distinct, hr_study_values_args) {
    const u64 *before = args->firsts_before;
    for (u32 block = hr_block(); block < args->group_count * HR_BLOCKS_PER_STRETCH; block += hr_blocks()) {
        const hr_group_study *group = args->groups + block / HR_BLOCKS_PER_STRETCH;
        for (u32 place = hr_first_in_stretch(block); place < group->count; place += HR_STRETCH_STEP) {
            u32 index = group->first + place,
                first = group->has_dictionary ? args->slots[args->codes[index]] : HR_NO_ROW;
            if (!before) args->is_first[index] = first == index;
            if (!before || first == HR_NO_ROW) continue;
            args->codes[index] = (u32)(before[first] - before[group->first]);
            if (first == index) args->dictionary[before[index]] = hr_row_of_value(&args->values, index);
        }
    }
}
