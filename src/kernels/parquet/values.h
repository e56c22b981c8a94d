/* Turning a value from a page into a value in a column. */
#pragma once

#include "kernels/parquet/bytes.h"

HR_FN void hr_reject_page(const hr_device_page *page, u32 fault) {
    hr_report_fault(page->failure, page->extent, fault);
}

HR_FN hr_cell hr_cell_of(u64 low, u64 high) {
    hr_cell cell;
    cell.low = low;
    cell.high = high;
    return cell;
}

HR_FN hr_cell hr_cell_of_view(hr_view view) {
    return hr_cell_of((u64)view.prefix << 32 | view.size, (u64)view.offset << 32 | view.segment);
}

HR_FN hr_cell hr_load_cell(const void *values, u32 width, u32 index) {
    if (width == 8) return hr_cell_of(((const u64 *)values)[index], 0);
    if (width == 16) return ((const hr_cell *)values)[index];
    return hr_cell_of(hr_load_narrow(values, width, index), 0);
}

HR_FN void hr_store_cell(void *values, u32 width, u32 index, hr_cell cell) {
    if (width == 8) ((u64 *)values)[index] = cell.low;
    if (width == 4) ((u32 *)values)[index] = (u32)cell.low;
    if (width == 16) ((hr_cell *)values)[index] = cell;
    if (width == 2) ((u16 *)values)[index] = (u16)cell.low;
    if (width == 1) ((u8 *)values)[index] = (u8)cell.low;
}

#define HR_NOT_A_TIME (~0ull)

HR_FN hr_cell hr_convert_number(const hr_conversion *conversion, u64 stored) {
    i64 value = conversion->stored_width == 4 ? (i64)(i32)stored : (i64)stored;
    if (conversion->is_time && (u64)value >= 86400000000000ull / conversion->factor)
        return hr_cell_of(HR_NOT_A_TIME, 0);
    if (conversion->divisor != 1) value /= (i64)conversion->divisor;
    value = (i64)((u64)value * conversion->factor);
    return hr_cell_of((u64)value, (u64)(value >> 63));
}

/* Nanoseconds of the day, then the Julian day. Like Polars, it gives the latest time for one that nanoseconds since
 * 1970 cannot hold, and wraps in coarser units. */
HR_SLOW_FN u64 hr_convert_int96(const u8 *bytes, u32 divisor, u32 factor) {
    i64 days = (i64)hr_load_bytes(bytes + 8, 4) - 2440588, nanoseconds = (i64)hr_load_bytes(bytes, 8);
    if (divisor != 1) return ((u64)days * (86400000000000ull / divisor) + (u64)(nanoseconds / (i64)divisor)) * factor;
    i128 midnight = (i128)days * 86400000000000ll, moment = midnight + nanoseconds;
    return midnight == (i64)midnight && moment == (i64)moment ? (u64)moment : ~0ull >> 1;
}

HR_FN hr_cell hr_convert_decimal(const hr_device_page *page, str bytes) {
    if (bytes.size - 1 >= 16) {
        if (bytes.size) hr_reject_page(page, HR_PAGE_BAD_DECIMAL);
        return hr_cell_of(0, 0);
    }
    u128 first_byte_highest =
        (u128)hr_byte_swap_u64(hr_str_word(bytes, 0)) << 64 | hr_byte_swap_u64(hr_str_word(bytes, 8));
    i128 value = (i128)first_byte_highest >> (128 - 8 * bytes.size);
    if (page->conversion.width == 8 && value != (i64)value) hr_reject_page(page, HR_PAGE_BAD_DECIMAL);
    return hr_cell_of((u64)value, (u64)(value >> 64));
}

/* Refuses overlong forms, surrogates and code points past U+10FFFF. */
HR_SLOW_FN bool hr_is_well_formed_utf8(const u8 *bytes, u32 size) {
    for (u32 at = 0; at < size;) {
        u32 lead = bytes[at++];
        if (lead < 0x80) continue;
        u32 more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
        if (lead < 0xC2 || lead > 0xF4 || more > size - at) return false;
        u32 least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
        u32 most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
        for (; more > 0; more--, at++, least = 0x80, most = 0xBF)
            if (bytes[at] < least || bytes[at] > most) return false;
    }
    return true;
}

HR_FN void hr_check_page_text(const hr_device_page *page, str text) {
    u64 seen = 0;
    for (u32 at = 0; at < text.size; at += 8) seen |= hr_str_word(text, at);
    if (seen & 0x8080808080808080ull && !hr_is_well_formed_utf8(text.bytes, text.size))
        hr_reject_page(page, HR_PAGE_BAD_TEXT);
}

/* The value that lies `offset` bytes into `data`, which is what the page's heap offset refers to. */
HR_FN hr_cell hr_convert_bytes(const hr_device_page *page, const u8 *data, u64 offset, u32 size) {
    const hr_conversion *conversion = &page->conversion;
    str bytes = hr_str(data + offset, size);
    if (conversion->kind == HR_CONVERT_NUMBER) return hr_convert_number(conversion, hr_load_bytes(bytes.bytes, size));
    if (conversion->kind == HR_CONVERT_DECIMAL) return hr_convert_decimal(page, bytes);
    if (conversion->kind == HR_CONVERT_INT96)
        return hr_cell_of(hr_convert_int96(bytes.bytes, conversion->divisor, conversion->factor), 0);
    if (conversion->kind == HR_CONVERT_STRING) hr_check_page_text(page, bytes);
    return hr_cell_of_view(hr_view_of(bytes, page->heap_offset + offset));
}

/* Columns that are not in the files: a value for each file, or row numbers. */
HR_KERNEL(hr_generate_columns, hr_generate_args) {
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_generated_run run = args->runs[i];
        for (u32 row = hr_thread(); row < run.count; row += HR_BLOCK) {
            hr_store_cell(run.values, run.width, row, hr_cell_of(run.first + (u64)row * run.step, 0));
            if (run.valid) run.valid[row] = (u8)run.is_valid;
        }
    }
}
