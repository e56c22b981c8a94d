/* The common encodings, a block to a page. The whole block calls each decoder, and gets the same answer: false if the
 * page is malformed. */
#pragma once

#include "kernels/parquet/levels.h"

enum { HR_ARRAYS_STAGED = 8192, HR_ARRAYS_LISTED = 1024 };

typedef struct {
    u32 words[HR_ARRAYS_STAGED / 4 + 1];
    u32 starts[HR_ARRAYS_LISTED + 1];
    u32 count;
} hr_array_list;

HR_FN bool hr_decode_fixed(const hr_device_page *page, const u8 *data, u32 size) {
    u32 stored_width = page->conversion.stored_width;
    if ((u64)(page->skip + page->take) * stored_width > size) return false;
    for (u32 i = hr_thread(); i < page->take; i += HR_BLOCK)
        hr_store_cell(page->values, page->conversion.width, i,
                      hr_convert_bytes(page, data, (page->skip + i) * stored_width, stored_width));
    return true;
}

HR_FN bool hr_decode_booleans(const hr_device_page *page) {
    if ((page->skip + page->take + 7) / 8 > page->size) return false;
    for (u32 i = hr_thread(); i < page->take; i += HR_BLOCK)
        ((u8 *)page->values)[i] = page->data[(page->skip + i) / 8] >> (page->skip + i) % 8 & 1;
    return true;
}

/* Follows the chain of lengths from `at` as far as it was staged. Positions count from the first staged word. */
HR_FN void hr_list_arrays(hr_array_list *list, u32 at, u32 staged, u32 size, u32 most) {
    u32 count = 0;
    while (count < most && at + 4 <= staged) {
        u32 length = (u32)(((u64)list->words[at / 4 + 1] << 32 | list->words[at / 4]) >> 8 * (at % 4));
        if (length > size - at - 4) break;
        list->starts[count++] = at;
        at += 4 + length;
    }
    list->starts[count] = at;
    list->count = count;
}

/* Each array follows its length, so one thread has to walk them. It does so in shared memory. */
HR_FN bool hr_decode_arrays(const hr_device_page *page, hr_array_list *list) {
    for (u32 at = 0, done = 0, wanted = page->skip + page->take; done < wanted;) {
        u32 skew = (u32)((u64)(page->data + at) & 3), size = page->size - at + skew;
        u32 staged = hr_lesser_u32(size, HR_ARRAYS_STAGED);
        const u32 *words = (const u32 *)(page->data + at - skew);
        for (u32 i = hr_thread(); i * 4 < staged; i += HR_BLOCK) list->words[i] = words[i];
        hr_barrier();
        if (hr_thread() == 0) hr_list_arrays(list, skew, staged, size, hr_lesser_u32(wanted - done, HR_ARRAYS_LISTED));
        hr_barrier();
        u32 count = list->count;
        if (count == 0) return false;
        for (u32 i = hr_thread(); i < count; i += HR_BLOCK) {
            u32 start = list->starts[i] + 4;
            if (done + i < page->skip) continue;
            hr_store_cell(page->values, page->conversion.width, done + i - page->skip,
                          hr_convert_bytes(page, page->data, at + start - skew, list->starts[i + 1] - start));
        }
        at += list->starts[count] - skew;
        done += count;
    }
    return true;
}

/* Dictionary indexes follow a byte that gives their width. Booleans follow four that give their size. */
HR_FN bool hr_decode_runs(const hr_device_page *page, hr_run_list *list) {
    bool is_boolean = page->encoding == HR_PAGE_RLE;
    u32 header = is_boolean ? 4 : 1, wanted = page->skip + page->take, width = page->conversion.width;
    if (page->size < header || (!is_boolean && page->data[0] > 32)) return false;
    hr_run_reader reader = hr_runs_open(list, page->data + header, page->size - header, is_boolean ? 1 : page->data[0]);
    while (reader.end < wanted) {
        if (!hr_runs_advance(&reader, wanted)) return false;
        for (u32 i = (reader.first > page->skip ? reader.first : page->skip) + hr_thread(); i < reader.end;
             i += HR_BLOCK) {
            u32 value = hr_runs_value(&reader, i);
            if (is_boolean)
                ((u8 *)page->values)[i - page->skip] = value != 0;
            else if (value < page->dictionary_count)
                hr_store_cell(page->values, width, i - page->skip,
                              page->dictionary ? hr_load_cell(page->dictionary, width, value)
                                               : hr_cell_of(page->first_code + value, 0));
            else
                hr_reject_page(page, HR_PAGE_BAD_INDEX);
        }
    }
    return true;
}

HR_FN bool hr_decode_values(const hr_device_page *page, hr_run_list *runs, hr_array_list *arrays) {
    if (page->encoding != HR_PAGE_PLAIN) return hr_decode_runs(page, runs);
    if (page->conversion.kind == HR_CONVERT_BOOLEAN) return hr_decode_booleans(page);
    if (page->conversion.stored_width == 0) return hr_decode_arrays(page, arrays);
    return hr_decode_fixed(page, page->data, page->size);
}

/* A dictionary is a plain page without levels, decoded by an earlier launch. */
HR_KERNEL(hr_decode_pages, hr_decode_args) {
    HR_SHARED hr_run_list runs;
    HR_SHARED hr_array_list arrays;
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_device_page page = args->pages[i];
        u32 rows = page.take, fault = hr_read_levels(&page, &runs);
        if (fault == HR_PAGE_SOUND && page.take && !hr_decode_values(&page, &runs, &arrays)) fault = HR_PAGE_BAD_VALUES;
        hr_finish_page(&page, rows, fault);
    }
}
