/* Nulls. A page stores only the values that are present, so decoders write those side by side and know nothing of
 * nulls; they are then moved apart, in place. The whole block calls each function here. */
#pragma once

#include "kernels/parquet/runs.h"
#include "kernels/parquet/values.h"
#include "kernels/tables/collective.h"

HR_FN void hr_skip_page_bytes(hr_device_page *page, u32 size) {
    page->data += size;
    page->size -= size;
    if (!page->expanded) page->heap_offset += size;
}

/* Most writers mark a page without nulls by one repeated run. */
HR_FN bool hr_levels_are_all_set(const hr_device_page *page) {
    u32 at = 0;
    u64 header = hr_read_varint(page->levels, page->level_size, &at);
    return at < page->level_size && !(header & 1) && header >> 1 >= page->count && page->levels[at] == 1;
}

HR_FN u32 hr_expand_levels(hr_device_page *page, hr_run_list *list) {
    hr_run_reader reader = hr_runs_open(list, page->levels, page->level_size, 1);
    u32 rows = page->take, wanted = page->skip + rows, skipped = 0, taken = 0;
    while (reader.end < wanted) {
        if (!hr_runs_advance(&reader, wanted)) return HR_PAGE_BAD_LEVELS;
        for (u32 row = reader.first + hr_thread(); row < reader.end; row += HR_BLOCK) {
            u32 present = hr_runs_value(&reader, row) != 0;
            skipped += row < page->skip ? present : 0;
            taken += row < page->skip ? 0 : present;
            if (row >= page->skip && page->valid) page->valid[row - page->skip] = (u8)present;
        }
    }
    u64 both = hr_block_sum_u64((u64)skipped << 32 | taken);
    page->skip = (u32)(both >> 32);
    page->take = (u32)both;
    return page->valid || page->take == rows ? HR_PAGE_SOUND : HR_PAGE_UNEXPECTED_NULL;
}

/* Writes the rows' validity, and gives a fault. Afterwards `data` starts at the values, and `skip` and `take` count
 * values instead of rows. */
HR_FN u32 hr_read_levels(hr_device_page *page, hr_run_list *list) {
    if (page->level_layout == HR_LEVELS_KNOWN) {
        hr_known_levels known = *(const hr_known_levels *)page->levels;
        hr_skip_page_bytes(page, known.size);
        page->skip = known.skip;
        page->take = known.take;
        return known.is_malformed ? HR_PAGE_BAD_LEVELS : HR_PAGE_SOUND;
    }
    if (page->level_layout == HR_LEVELS_LEADING) {
        if (page->size < 4) return HR_PAGE_BAD_LEVELS;
        page->level_size = (u32)hr_load_bytes(page->data, 4);
        page->levels = page->data + 4;
        if (page->level_size > page->size - 4) return HR_PAGE_BAD_LEVELS;
        hr_skip_page_bytes(page, 4 + page->level_size);
    }
    if (page->level_layout != HR_LEVELS_NONE && !hr_levels_are_all_set(page)) return hr_expand_levels(page, list);
    if (page->valid)
        for (u32 row = hr_thread(); row < page->take; row += HR_BLOCK) page->valid[row] = 1;
    return HR_PAGE_SOUND;
}

/* Works from the last row back, since a value never moves toward the front. Null rows get zeros. */
HR_FN void hr_spread_values(const hr_device_page *page, u32 rows) {
    u32 width = page->conversion.width, values = page->take;
    while (values < rows) {
        u32 row = rows - 1 - hr_thread(), moved;
        bool present = hr_thread() < rows && page->valid[row];
        u32 later = hr_block_scan_u32(present, &moved);
        hr_cell cell = present ? hr_load_cell(page->values, width, values - 1 - later) : hr_cell_of(0, 0);
        hr_barrier();
        if (hr_thread() < rows) hr_store_cell(page->values, width, row, cell);
        values -= moved;
        rows -= hr_lesser_u32(rows, HR_BLOCK);
    }
}

HR_FN void hr_clear_false_times(const hr_device_page *page, u32 rows) {
    u64 *times = (u64 *)page->values;
    hr_barrier();
    for (u32 row = hr_thread(); row < rows; row += HR_BLOCK)
        if (times[row] == HR_NOT_A_TIME) times[row] = page->valid[row] = 0;
}

/* Ends a page of `rows` rows, leaving shared memory free for the next. */
HR_FN void hr_finish_page(const hr_device_page *page, u32 rows, u32 fault) {
    hr_barrier();
    if (fault == HR_PAGE_SOUND) hr_spread_values(page, rows);
    if (fault == HR_PAGE_SOUND && page->conversion.is_time && page->valid) hr_clear_false_times(page, rows);
    if (fault != HR_PAGE_SOUND && hr_thread() == 0) hr_reject_page(page, fault);
}
