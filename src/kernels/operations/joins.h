/* Operations that look a row's keys up in a join's table. They give the row that matches, or null. */
#pragma once

#include "kernels/operations/columns.h"
#include "kernels/operations/logic.h"
#include "kernels/operators/join_probe.h"
#include "kernels/window/asof_abi.h"

HR_OPERATION u32 hr_op_join_find(const hr_join_index *index, u64 code, hr_validity *valid, hr_fixed wants_row) {
    u32 row = 0;
    *valid = hr_join_find(index, code, wants_row != 0, &row);
    return row;
}

HR_FN bool hr_row_has_keys(const hr_device_column *columns, u32 row, hr_arguments keys, u32 first, bool nulls_equal) {
    bool same = true;
    HR_OVER_ARGUMENTS
    for (u32 i = first; i < keys.count; i++) {
        const hr_device_column *column = columns + (i - first);
        bool has_key = !nulls_equal || hr_has_argument(keys, i);
        same = same && (!nulls_equal || hr_is_valid(column->valid, row) == has_key) &&
               (!has_key ||
                hr_same_value(hr_argument(keys, i), hr_load_plain(column, row, keys.operands[i]), keys.operands[i]));
    }
    return same;
}

HR_OPERATION u32 hr_op_join_search(const hr_join_index *index, const hr_device_column *columns, u64 code,
                                   hr_has has_code, hr_arguments keys, hr_validity *valid, hr_fixed nulls_equal) {
    u64 hash = hr_mix(code), at = hash;
    u32 row = HR_NO_ROW;
    if (has_code) {
        do row = hr_join_candidate(index, hash, &at);
        while (row != HR_NO_ROW && !hr_row_has_keys(columns, row, keys, 0, nulls_equal != 0));
    }
    *valid = row != HR_NO_ROW;
    return row;
}

HR_OPERATION u32 hr_op_row_or_null(u32 row, hr_validity *valid) {
    *valid = row != HR_NO_ROW;
    return row;
}

/* As hr_asof_hash, of the operands after the first. */
HR_FN u64 hr_hash_asof_keys(hr_arguments operands) {
    u64 hash = 0;
    HR_OVER_ARGUMENTS
    for (u32 i = 1; i < operands.count; i++) {
        hr_any key = hr_argument(operands, i);
        u32 shape = operands.operands[i], width = HR_WIDTH_OF(shape);
        if (HR_FAMILY_OF(shape) == HR_HELD_TEXT)
            hash = hr_hash_str(hash, hr_str_of_any(key));
        else if (HR_FAMILY_OF(shape) == HR_HELD_FLOAT)
            hash = hr_hash_word(hash, hr_rank_f64(hr_as_float(key, shape)));
        else
            hash = hr_hash_word(hash, width < 8 ? hr_extend(key.low, HR_SHAPE(HR_HELD_UNSIGNED, width)) : key.low);
    }
    return hash;
}

/* The first of [low, high) whose value is above `value`, or also equal to it unless `passes_equal`. */
HR_FN u32 hr_bisect(const hr_device_column *sorted, u32 low, u32 high, hr_any value, u32 shape, bool passes_equal) {
    while (low < high) {
        u32 at = low + (high - low) / 2;
        if (hr_compare_values(hr_load_plain(sorted, at, shape), value, shape) < (i32)passes_equal)
            low = at + 1;
        else
            high = at;
    }
    return low;
}

/* The operands are the value, and then the keys. */
HR_OPERATION u32 hr_op_asof_search(const hr_asof_sizes *sizes, const hr_device_column *values,
                                   const hr_device_column *slots, const hr_device_column *starts,
                                   const hr_device_column *bounds, const hr_device_column *guide,
                                   const hr_device_column *keys, hr_arguments operands, hr_validity *valid,
                                   hr_fixed forward, hr_fixed strict) {
    hr_any value = hr_argument(operands, 0);
    u32 shape = operands.operands[0], groups = (u32)sizes->group_count, group = 0;
    u32 first = 0, end = operands.count == 1 ? (u32)sizes->row_count : 0;
    for (u64 slot = hr_hash_asof_keys(operands); operands.count > 1 && groups; slot++) {
        group = ((const u32 *)slots->values)[slot & sizes->slot_mask];
        if (!group--) break;
        if (!hr_row_has_keys(keys, group, operands, 1, false)) continue;
        first = ((const u32 *)starts->values)[group];
        end = group + 1 < groups ? ((const u32 *)starts->values)[group + 1] : (u32)sizes->row_count;
        break;
    }
    u32 low = first, high = end;
    if (operands.count > 1 && end) {
        u32 bound = hr_bisect(bounds, 0, (u32)sizes->bound_count, value, shape, true);
        if (bound < sizes->bound_count) high = ((const u32 *)guide->values)[bound * groups + group];
        if (bound) low = ((const u32 *)guide->values)[(bound - 1) * groups + group];
    }
    low = hr_bisect(values, low, high, value, shape, forward == strict);
    *valid = forward ? low < end : low > first;
    return forward ? low : low - 1;
}
