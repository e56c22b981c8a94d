/* Reading the headers of a frame and its blocks: once to measure the room that they need, and once to list them. */
#pragma once

#include "kernels/parquet/bytes.h"
#include "kernels/parquet/zstd/zstd_abi.h"

enum { HR_ZSTD_MAX_WINDOW_LOG = 27, HR_ZSTD_FEW_BLOCKS = 16, HR_ZSTD_BYTES_PER_BLOCK = 256 };

/* Each of these gives false if the input ends first. */
HR_FN bool hr_zstd_take(hr_zstd_span *input, u32 size, hr_zstd_span *out) {
    if (size > input->size) return false;
    out->bytes = input->bytes;
    out->size = size;
    input->bytes += size;
    input->size -= size;
    return true;
}

HR_SLOW_FN bool hr_zstd_take_number(hr_zstd_span *input, u32 size, u64 *out) {
    hr_zstd_span taken;
    if (!hr_zstd_take(input, size, &taken)) return false;
    *out = hr_load_bytes(taken.bytes, size);
    return true;
}

HR_FN bool hr_zstd_read_frame_header(hr_zstd_span *input, u32 output_size, u32 *block_limit, u32 *has_checksum) {
    u64 magic, flags, window_code = 0, dictionary, stated;
    if (!hr_zstd_take_number(input, 4, &magic) || magic != 0xFD2FB528u) return false;
    if (!hr_zstd_take_number(input, 1, &flags) || flags & 8) return false;
    bool is_one_segment = flags & 32;
    u32 stated_bytes = flags >> 6 ? 1u << (flags >> 6) : is_one_segment;
    if (!is_one_segment && !hr_zstd_take_number(input, 1, &window_code)) return false;
    if (!hr_zstd_take_number(input, (1u << (flags & 3)) / 2, &dictionary) || dictionary) return false;
    if (!hr_zstd_take_number(input, stated_bytes, &stated)) return false;
    if (stated_bytes && stated != (u64)output_size - (stated_bytes == 2 ? 256 : 0)) return false;
    if (stated_bytes == 2 && output_size < 256) return false;
    u64 window = is_one_segment ? output_size : (8 + (window_code & 7)) << (7 + (window_code >> 3));
    *block_limit = (u32)(window < HR_ZSTD_MAX_BLOCK ? window : (u64)HR_ZSTD_MAX_BLOCK);
    *has_checksum = (u32)flags >> 2 & 1;
    return window <= 1u << HR_ZSTD_MAX_WINDOW_LOG;
}

HR_FN bool hr_zstd_read_literals_header(hr_zstd_span *input, hr_zstd_block *block) {
    if (input->size == 0) return false;
    u32 kind = input->bytes[0] & 3, format = input->bytes[0] >> 2 & 3;
    u64 header;
    block->literal_kind = kind;
    if (kind < HR_ZSTD_CODED) {
        if (!hr_zstd_take_number(input, format & 1 ? 2 + format / 2 : 1, &header)) return false;
        block->literal_count = (u32)header >> (format & 1 ? 4 : 3);
        return hr_zstd_take(input, kind == HR_ZSTD_RAW ? block->literal_count : 1, &block->stored_literals);
    }
    u32 header_bytes = format < 2 ? 3 : format + 2, width = 4 * header_bytes - 2;
    if (!hr_zstd_take_number(input, header_bytes, &header)) return false;
    block->literal_count = (u32)(header >> 4) & ((1u << width) - 1);
    block->stream_count = format ? 4 : 1;
    hr_zstd_span *stored = &block->stored_literals;
    if (!hr_zstd_take(input, (u32)(header >> (4 + width)), stored) || stored->size == 0) return false;
    if (kind == HR_ZSTD_CODED_AS_BEFORE) return block->tree.size > 0;
    u32 code = stored->bytes[0];
    return hr_zstd_take(stored, 1 + (code < 128 ? code : (code - 126) / 2), &block->tree);
}

HR_FN u32 hr_zstd_table_mode(hr_zstd_span section, u32 table) {
    return section.bytes[0] >> (6 - 2 * table) & 3;
}

HR_FN bool hr_zstd_read_sequences_header(hr_zstd_span input, hr_zstd_block *block) {
    u64 first, rest;
    if (!hr_zstd_take_number(&input, 1, &first)) return false;
    if (!hr_zstd_take_number(&input, (first >= 128) + (first == 255), &rest)) return false;
    block->sequence_count = (u32)(first < 128 ? first : first < 255 ? (first - 128) << 8 | rest : rest + 0x7F00);
    if (block->sequence_count == 0) return first == 0 && input.size == 0;
    if (input.size == 0 || input.bytes[0] & 3) return false;
    block->section = input;
    for (u32 table = 0; table < HR_ZSTD_TABLES; table++) {
        if (hr_zstd_table_mode(input, table) != HR_ZSTD_EARLIER_TABLE) block->sections[table] = input;
        if (block->sections[table].size == 0) return false;
    }
    return true;
}

/* The block keeps what it may inherit from the one before. */
HR_FN bool hr_zstd_read_block(hr_zstd_span *input, hr_zstd_block *block, bool *is_last) {
    u64 header;
    if (!hr_zstd_take_number(input, 3, &header)) return false;
    u32 kind = (u32)header >> 1 & 3, size = (u32)header >> 3;
    hr_zstd_span content;
    *is_last = header & 1;
    if (kind > HR_ZSTD_CODED || size > block->size_limit) return false;
    if (!hr_zstd_take(input, kind == HR_ZSTD_REPEATED ? 1 : size, &content)) return false;
    if (kind == HR_ZSTD_CODED)
        return hr_zstd_read_literals_header(&content, block) && hr_zstd_read_sequences_header(content, block);
    block->literal_kind = kind;
    block->literal_count = size;
    block->stored_literals = content;
    block->sequence_count = 0;
    return true;
}

/* Moves `next` past the page's needs, which come to less than three times its output. */
HR_FN bool hr_zstd_walk_page(const hr_zstd_args *args, u32 number, hr_zstd_counts *next) {
    hr_page_transfer transfer = args->work.transfers[number];
    hr_zstd_page *page = args->pages + number;
    hr_zstd_span input = {transfer.input, transfer.input_size};
    hr_zstd_block block = {{NULL, 0}};
    u32 left = transfer.output_size, blocks_left = HR_ZSTD_FEW_BLOCKS + left / HR_ZSTD_BYTES_PER_BLOCK;
    block.extent = transfer.extent;
    if (!hr_zstd_read_frame_header(&input, left, &block.size_limit, &page->has_checksum)) return false;
    for (bool is_last = false; !is_last; next->blocks++) {
        if (blocks_left-- == 0 || !hr_zstd_read_block(&input, &block, &is_last)) return false;
        u32 least_output = block.literal_count + HR_ZSTD_MIN_MATCH * block.sequence_count;
        if (least_output > hr_lesser_u32(left, block.size_limit)) return false;
        left -= least_output;
        bool is_raw = block.literal_kind == HR_ZSTD_RAW;
        if (args->blocks) {
            block.literals = is_raw ? (u8 *)block.stored_literals.bytes : args->literals + next->literals;
            block.sequences = args->sequences + next->sequences;
            args->blocks[next->blocks] = block;
        }
        next->literals += is_raw ? 0 : block.literal_count;
        next->sequences += block.sequence_count;
    }
    return input.size == 4 * page->has_checksum;
}

HR_KERNEL(hr_list_zstd_blocks, hr_zstd_args) {
    for (i64 i = hr_grid_thread(); i < args->work.count; i += hr_grid_size()) {
        hr_zstd_page *page = args->pages + i;
        hr_zstd_counts counts = {0, 0, 0};
        if (args->blocks && page->block_count == 0) continue;
        if (args->blocks) counts = page->first;
        bool is_sound = hr_zstd_walk_page(args, (u32)i, &counts);
        if (args->blocks) continue;
        page->block_count = is_sound ? (u32)counts.blocks : 0;
        if (!is_sound) continue;
        page->first.blocks = hr_atomic_add_u64(&args->totals->blocks, counts.blocks);
        page->first.sequences = hr_atomic_add_u64(&args->totals->sequences, counts.sequences);
        page->first.literals = hr_atomic_add_u64(&args->totals->literals, counts.literals);
    }
}
