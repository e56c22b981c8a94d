/* From a nested column's levels to its lists and structs. */
#pragma once

#include "kernels/parquet/bytes.h"
#include "kernels/parquet/slots_abi.h"

HR_FN bool hr_entry_is_defined(const hr_slots_args *args, i64 entry) {
    return args->definition == 0 || args->definitions[entry] >= args->definition;
}

/* An entry can go on with a list only if both it and the one before are in that list. */
HR_KERNEL(hr_flag_slots, hr_slots_args) {
    for (i64 entry = hr_grid_thread(); entry < args->entries; entry += hr_grid_size()) {
        u32 repetition = args->repetitions[entry];
        bool is_defined = hr_entry_is_defined(args, entry);
        args->flags[entry] = repetition <= args->repetition && is_defined;
        if (repetition && repetition == args->repetition &&
            !(is_defined && entry > 0 && hr_entry_is_defined(args, entry - 1)))
            hr_report_fault(args->failure, args->extent, HR_PAGE_BAD_LEVELS);
    }
}

HR_FN u32 hr_entry_of_slot(const hr_slots_args *args, i64 slot) {
    if (slot == args->own.count) return (u32)args->entries;
    return args->own.entries ? args->own.entries[slot] : (u32)slot;
}

/* There are no more slots than entries before any entry, and none is missing but for the entries that are not slots. */
HR_FN u32 hr_inner_slots_before(const hr_slots_args *args, u32 entry) {
    u32 count = (u32)args->inner.count, others = (u32)args->entries - count;
    u32 low = entry > others ? entry - others : 0, high = hr_lesser_u32(entry, count);
    while (low < high) {
        u32 middle = low + (high - low) / 2;
        if (args->inner.entries[middle] < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

HR_KERNEL(hr_describe_slots, hr_slots_args) {
    for (i64 slot = hr_grid_thread(); slot < args->own.count; slot += hr_grid_size()) {
        u32 entry = hr_entry_of_slot(args, slot);
        if (args->valid) args->valid[slot] = hr_entry_is_defined(args, entry);
        if (args->ranges)
            args->ranges[slot] = HR_RANGE(hr_inner_slots_before(args, entry),
                                          hr_inner_slots_before(args, hr_entry_of_slot(args, slot + 1)));
    }
}
