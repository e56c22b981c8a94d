/* The levels of a nested column's pages, a block to a page. They are read first, so that the decoders see a flat column
 * with a row for each entry. */
#pragma once

#include "kernels/parquet/runs.h"
#include "kernels/tables/collective.h"

#define HR_MALFORMED_LEVELS (~0ull)

/* Writes the levels of the entries that are taken, and whether each is the one that is `counted`. Gives how many of
 * them are, and above that how many of those before them. */
HR_FN u64 hr_expand_nested_levels(const hr_level_page *page, hr_run_list *list, str levels, u32 most, u32 counted,
                                  u8 *to, u8 *flags) {
    hr_run_reader reader = hr_runs_open(list, levels.bytes, levels.size, 32 - hr_leading_zeros_u32(most));
    u64 both = 0;
    for (u32 wanted = page->skip + page->take; reader.end < wanted;) {
        if (!hr_runs_advance(&reader, wanted)) return HR_MALFORMED_LEVELS;
        for (u32 entry = reader.first + hr_thread(); entry < reader.end; entry += HR_BLOCK) {
            u32 level = hr_runs_value(&reader, entry);
            if (level > most || (counted == 0 && level != 0 && entry == 0 && page->starts_chunk))
                hr_report_fault(page->failure, page->extent, HR_PAGE_BAD_LEVELS);
            both += (u64)(level == counted) << (entry < page->skip ? 32 : 0);
            if (entry < page->skip) continue;
            to[entry - page->skip] = (u8)level;
            if (flags) flags[entry - page->skip] = level == counted;
        }
    }
    return hr_block_sum_u64(both);
}

/* Version 1 keeps each kind of level after its size, from *at on. None are given if they do not fit. */
HR_FN str hr_take_levels(const hr_level_page *page, str apart, u32 *at) {
    if (page->level_layout == HR_LEVELS_APART) return apart;
    u32 left = page->size - *at, size = left < 4 ? 0 : (u32)hr_load_bytes(page->data + *at, 4);
    if (left < 4 || size > left - 4) return hr_str(page->data, 0);
    *at += 4 + size;
    return hr_str(page->data + *at - size, size);
}

HR_KERNEL(hr_decode_levels, hr_level_args) {
    HR_SHARED hr_run_list runs;
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        const hr_level_page *page = &args->pages[i];
        u32 at = 0;
        u64 rows = 0, values = HR_MALFORMED_LEVELS;
        if (page->most_repetition)
            rows = hr_expand_nested_levels(page, &runs, hr_take_levels(page, page->repetition_levels, &at),
                                           page->most_repetition, 0, page->repetitions, (u8 *)0);
        if (rows != HR_MALFORMED_LEVELS)
            values =
                hr_expand_nested_levels(page, &runs, hr_take_levels(page, page->definition_levels, &at),
                                        page->most_definition, page->most_definition, page->definitions, page->valid);
        hr_barrier();
        if (hr_thread() != 0) continue;
        hr_known_levels known = {at, (u32)(values >> 32), (u32)values, values == HR_MALFORMED_LEVELS};
        args->known[i] = known;
        hr_atomic_add_u32(args->rows_by_extent + page->extent, (u32)rows);
    }
}
