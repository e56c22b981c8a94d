/* The delta encodings and BYTE_STREAM_SPLIT, a block to a page. They have a kernel of their own so that the common one
 * stays small. The whole block calls each decoder, and gets the same answer. */
#pragma once

#include "kernels/parquet/decode.h"

enum { HR_MINIBLOCKS_LISTED = 256 };

typedef struct {
    u64 least[HR_MINIBLOCKS_LISTED];
    u32 positions[HR_MINIBLOCKS_LISTED];
    u32 end; /* of the last one listed, or HR_BAD_POSITION */
    u8 widths[HR_MINIBLOCKS_LISTED];
} hr_miniblock_list;

/* Only the first thread's is kept up to date. */
typedef struct {
    const u8 *data;
    u32 size, at;
    u32 per_block, per_miniblock;
    u32 next_width, widths_left;
    u64 least;
} hr_delta_reader;

HR_FN u64 hr_read_zigzag(const u8 *data, u32 size, u32 *at) {
    u64 value = hr_read_varint(data, size, at);
    return value >> 1 ^ (0 - (value & 1));
}

HR_FN u64 hr_unpack_wide_bits(const u8 *data, u32 index, u32 width) {
    if (width <= 56) return hr_unpack_bits(data, index, width);
    u64 bit = (u64)index * width, value = hr_load_bytes(data + bit / 8, 8) >> bit % 8;
    if (bit % 8 + width > 64) value |= (u64)data[bit / 8 + 8] << (64 - bit % 8);
    return value & ~0ull >> (64 - width);
}

/* Lists the miniblocks that hold the next `deltas`, and gives where they end. */
HR_FN u32 hr_list_miniblocks(hr_delta_reader *reader, hr_miniblock_list *list, u32 deltas) {
    for (u32 i = 0; deltas > 0; i++) {
        if (reader->widths_left == 0) {
            reader->least = hr_read_zigzag(reader->data, reader->size, &reader->at);
            if ((u64)reader->at + reader->per_block > reader->size) return HR_BAD_POSITION;
            reader->next_width = reader->at;
            reader->widths_left = reader->per_block;
            reader->at += reader->per_block;
        }
        u32 width = reader->data[reader->next_width++], used = hr_lesser_u32(deltas, reader->per_miniblock);
        u64 left = reader->size - reader->at, padded = (u64)reader->per_miniblock / 8 * width;
        if (width > 64 || (u64)used * width > left * 8) return HR_BAD_POSITION;
        list->least[i] = reader->least;
        list->positions[i] = reader->at;
        list->widths[i] = (u8)width;
        reader->at += (u32)(padded < left ? padded : left);
        reader->widths_left--;
        deltas -= used;
    }
    return reader->at;
}

HR_FN void hr_put_delta_value(const hr_device_page *page, u32 *lengths, u32 index, u64 value) {
    if (lengths)
        lengths[index] = (u32)value;
    else if (index - page->skip < page->take)
        hr_store_cell(page->values, page->conversion.width, index - page->skip,
                      hr_convert_number(&page->conversion, value));
}

/* Decodes the numbers at `at` into `lengths`, or without those into the column. Gives where they end, or
 * HR_BAD_POSITION. */
HR_FN u32 hr_decode_deltas(const hr_device_page *page, u32 at, u32 *lengths) {
    HR_SHARED hr_miniblock_list list;
    u64 block_size = hr_read_varint(page->data, page->size, &at);
    u64 per_block = hr_read_varint(page->data, page->size, &at), count = hr_read_varint(page->data, page->size, &at);
    u64 value = hr_read_zigzag(page->data, page->size, &at);
    if (at == HR_BAD_POSITION || block_size == 0 || block_size >> 31 || per_block == 0 || per_block > block_size ||
        block_size % (per_block * 8) || count < page->skip + page->take || count > page->count)
        return HR_BAD_POSITION;
    u32 per_miniblock = (u32)(block_size / per_block);
    hr_delta_reader reader = {page->data, page->size, at, (u32)per_block, per_miniblock, 0, 0, 0};
    if (hr_thread() == 0) hr_put_delta_value(page, lengths, 0, value);
    for (u32 done = 1; done < count;) {
        u64 most = (u64)per_miniblock * HR_MINIBLOCKS_LISTED;
        u32 deltas = (u32)(count - done < most ? count - done : most);
        hr_barrier();
        if (hr_thread() == 0) list.end = hr_list_miniblocks(&reader, &list, deltas);
        hr_barrier();
        at = list.end;
        if (at == HR_BAD_POSITION) break;
        for (u32 first = 0; first < deltas; first += HR_BLOCK) {
            u32 i = first + hr_thread(), miniblock = i / per_miniblock;
            u64 delta = 0, total;
            if (i < deltas)
                delta = list.least[miniblock] + hr_unpack_wide_bits(page->data + list.positions[miniblock],
                                                                    i % per_miniblock, list.widths[miniblock]);
            u64 before = hr_block_scan_u64(delta, &total);
            if (i < deltas) hr_put_delta_value(page, lengths, done + i, value + before + delta);
            value += total;
        }
        done += deltas;
    }
    hr_barrier();
    return at;
}

/* The lengths, then the arrays end to end. */
HR_FN bool hr_decode_delta_lengths(const hr_device_page *page) {
    u64 at = hr_decode_deltas(page, 0, page->lengths);
    if (at == HR_BAD_POSITION) return false;
    for (u32 first = 0, wanted = page->skip + page->take; first < wanted; first += HR_BLOCK) {
        u32 i = first + hr_thread(), length = i < wanted ? page->lengths[i] : 0;
        u64 total, before = hr_block_scan_u64(length, &total);
        if (at + total > page->size) return false;
        if (i - page->skip < page->take)
            hr_store_cell(page->values, page->conversion.width, i - page->skip,
                          hr_convert_bytes(page, page->data, at + before, length));
        at += total;
    }
    return true;
}

/* Checks the lengths of the prefixes and of the suffixes, which start at `at`. Gives the arrays' whole size, or all
 * ones. */
HR_FN u64 hr_measure_prefixed(const hr_device_page *page, u32 at) {
    const u32 *prefixes = page->lengths, *suffixes = prefixes + page->count;
    u64 stored = 0, shared_size = 0, faults = 0;
    for (u32 i = hr_thread(); i < page->skip + page->take; i += HR_BLOCK) {
        u64 previous = i ? (u64)prefixes[i - 1] + suffixes[i - 1] : 0, length = (u64)prefixes[i] + suffixes[i];
        faults += prefixes[i] > previous || (page->conversion.stored_width && length != page->conversion.stored_width);
        shared_size += prefixes[i];
        stored += suffixes[i];
    }
    faults = hr_block_sum_u64(faults);
    stored = hr_block_sum_u64(stored);
    shared_size = hr_block_sum_u64(shared_size);
    return faults || stored > page->size - at ? ~0ull : stored + shared_size;
}

/* Each array repeats a prefix of the one before. A thread gathers its own from the suffixes of the block's earlier
 * arrays, and what they too inherited from the last array of the previous pass. */
HR_FN void hr_expand_prefixed(const hr_device_page *page, u32 at) {
    HR_SHARED u32 prefixes[HR_BLOCK];
    HR_SHARED u32 suffix_positions[HR_BLOCK];
    const u32 *suffixes = page->lengths + page->count;
    u64 written = 0;
    for (u32 first = 0, wanted = page->skip + page->take; first < wanted; first += HR_BLOCK) {
        u32 i = first + hr_thread(), prefix = i < wanted ? page->lengths[i] : 0, suffix = i < wanted ? suffixes[i] : 0;
        u32 stored, position = at + hr_block_scan_u32(suffix, &stored), missing = prefix + suffix;
        prefixes[hr_thread()] = prefix;
        suffix_positions[hr_thread()] = position;
        u64 total, offset = written + hr_block_scan_u64(missing, &total);
        u8 *array = page->expanded + offset;
        for (u32 k = hr_thread() + 1; k-- > 0 && missing > 0;)
            for (u32 start = prefixes[k]; missing > start; missing--)
                array[missing - 1] = page->data[suffix_positions[k] + missing - 1 - start];
        if (missing > 0) {
            const u8 *previous = page->expanded + written - page->lengths[first - 1] - suffixes[first - 1];
            for (u32 k = 0; k < missing; k++) array[k] = previous[k];
        }
        hr_barrier();
        if (i - page->skip < page->take)
            hr_store_cell(page->values, page->conversion.width, i - page->skip,
                          hr_convert_bytes(page, page->expanded, offset, prefix + suffix));
        at += stored;
        written += total;
    }
}

HR_FN bool hr_decode_delta_prefixes(const hr_device_page *page, u64 *expanded_size) {
    u32 at = hr_decode_deltas(page, 0, page->lengths);
    at = hr_decode_deltas(page, at, page->lengths + page->count);
    u64 size = at == HR_BAD_POSITION ? ~0ull : hr_measure_prefixed(page, at);
    if (size == ~0ull) return false;
    if (!expanded_size) hr_expand_prefixed(page, at);
    if (expanded_size && hr_thread() == 0) *expanded_size = size;
    return true;
}

/* Every value's first byte, then every value's second, and so on. */
HR_FN bool hr_decode_stream_split(const hr_device_page *page) {
    u32 width = page->conversion.stored_width, count = page->size / width, wanted = page->skip + page->take;
    if (page->size % width || wanted > count) return false;
    for (u32 i = page->skip * width + hr_thread(); i < wanted * width; i += HR_BLOCK)
        page->expanded[i] = page->data[i % width * count + i / width];
    hr_barrier();
    return hr_decode_fixed(page, page->expanded, page->size);
}

HR_FN bool hr_decode_rare_values(const hr_device_page *page, u64 *expanded_size) {
    if (page->encoding == HR_PAGE_DELTA_NUMBERS) return hr_decode_deltas(page, 0, 0) != HR_BAD_POSITION;
    if (page->encoding == HR_PAGE_DELTA_LENGTHS) return hr_decode_delta_lengths(page);
    if (page->encoding == HR_PAGE_DELTA_PREFIXES) return hr_decode_delta_prefixes(page, expanded_size);
    return hr_decode_stream_split(page);
}

HR_KERNEL(hr_decode_rare_pages, hr_decode_args) {
    HR_SHARED hr_run_list runs;
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_device_page page = args->pages[i];
        u64 *expanded_size = args->expanded_sizes ? args->expanded_sizes + i : 0;
        if (expanded_size && page.encoding != HR_PAGE_DELTA_PREFIXES) continue;
        u32 rows = page.take, fault = hr_read_levels(&page, &runs);
        if (fault == HR_PAGE_SOUND && page.take && !hr_decode_rare_values(&page, expanded_size))
            fault = HR_PAGE_BAD_VALUES;
        hr_finish_page(&page, expanded_size ? page.take : rows, fault);
    }
}
