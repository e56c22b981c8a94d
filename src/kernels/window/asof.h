/* Building what the search of an as-of join reads. */
#pragma once

#include "kernels/tables/sort_compare.h"
#include "kernels/window/asof_abi.h"

HR_KERNEL(hr_list_group_starts, hr_group_starts_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size()) {
        args->starts[i] = hr_listed_row(args->picks, i);
        args->rows[i] = hr_listed_row(args->order, args->starts[i]);
    }
}

/* The search hashes its keys likewise. */
HR_FN u64 hr_asof_hash(u64 hash, const hr_sort_field *key, u32 row) {
    if (key->kind == HR_SORT_TEXT)
        return hr_hash_str(hash, hr_view_text((const hr_view *)key->values + row, key->heap));
    if (key->kind == HR_SORT_FLOAT)
        return hr_hash_word(
            hash, hr_rank_f64(key->width == 8 ? ((const f64 *)key->values)[row] : ((const f32 *)key->values)[row]));
    if (key->width < 8) return hr_hash_word(hash, hr_load_narrow(key->values, key->width, row));
    return hr_hash_word(hash, ((const u64 *)key->values)[(u64)row * (key->width / 8)]);
}

HR_KERNEL(hr_asof_fill_slots, hr_asof_slots_args) {
    for (i64 group = hr_grid_thread(); group < args->group_count; group += hr_grid_size()) {
        u64 hash = 0;
        for (u32 i = 0; i < args->keys.count; i++) hash = hr_asof_hash(hash, &args->keys.fields[i], (u32)group);
        while (hr_atomic_cas_u32(args->slots + (hash & args->slot_mask), 0, (u32)group + 1)) hash++;
    }
}

/* Steps of the golden ratio fall evenly, and in step with no size of group. */
HR_KERNEL(hr_asof_sample, hr_asof_sample_args) {
    for (i64 i = hr_grid_thread(); i < args->count; i += hr_grid_size())
        args->sample[i] = (u32)hr_mul_high_u64((u64)i * 0x9E3779B97F4A7C15ull, args->row_count);
}

/* Neighbouring threads search one group, and so share most of their way. */
HR_KERNEL(hr_asof_fill_guide, hr_asof_guide_args) {
    for (i64 i = hr_grid_thread(); i < (i64)args->group_count * args->bound_count; i += hr_grid_size()) {
        u32 group = (u32)i / args->bound_count, bound = (u32)i % args->bound_count, low = args->starts[group];
        for (u32 high = group + 1 < args->group_count ? args->starts[group + 1] : args->row_count; low < high;) {
            u32 middle = low + (high - low) / 2;
            if (hr_sort_compare_values(args->values.fields, middle, args->bounds.fields, bound) < 0)
                low = middle + 1;
            else
                high = middle;
        }
        args->guide[bound * args->group_count + group] = low;
    }
}
