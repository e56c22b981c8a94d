#include "formats/parquet/pages.h"

#include "base/numbers.h"
#include "formats/parquet/figures.h"
#include "formats/parquet/page_headers.h"
#include "formats/parquet/row_starts.h"

#include <stdlib.h>

hr_status hr_extent_fail(const hr_extent *extent, hr_status status, const char *problem, hr_error *err) {
    hr_bytes name = extent->field->name;
    return hr_fail(err, status, "%s: column '%.*s' in row group %zu %s", extent->piece->file->shared.path,
                   (int)name.size, (const char *)name.bytes, extent->piece->group, problem);
}

/* A false size must not claim much memory. */
static bool claims_too_much(const hr_extent *extent, const hr_page_header *header, int64_t levels_end) {
    int64_t most =
        hr_most_unpacked_bytes(extent->field, extent->chunk->codec, header->stored_size - levels_end, header->count);
    return header->size - levels_end > most;
}

static bool suits_type(int64_t encoding, hr_physical_type physical) {
    switch (encoding) {
    case HR_PAGE_PLAIN:
    case HR_PAGE_DICTIONARY: return true;
    case HR_PAGE_RLE: return physical == HR_PHYSICAL_BOOLEAN;
    case HR_PAGE_DELTA_NUMBERS: return physical == HR_PHYSICAL_INT32 || physical == HR_PHYSICAL_INT64;
    case HR_PAGE_DELTA_LENGTHS: return physical == HR_PHYSICAL_BYTES;
    case HR_PAGE_DELTA_PREFIXES: return physical >= HR_PHYSICAL_BYTES;
    case HR_PAGE_STREAM_SPLIT: return physical != HR_PHYSICAL_BOOLEAN && physical != HR_PHYSICAL_BYTES;
    default: return false;
    }
}

static bool has_usual_levels(const hr_field *field, const hr_page_header *header) {
    return (!field->definition || header->level_encoding == HR_PAGE_RLE) &&
           (!field->repetition || header->repetition_encoding == HR_PAGE_RLE);
}

static hr_status page_of(const hr_extent *extent, hr_page_header header, hr_page *page, hr_error *err) {
    bool is_dictionary = header.type == HR_DICTIONARY_PAGE, is_version_2 = header.type == HR_DATA_PAGE_2;
    if (!is_version_2) header.level_size = header.repetition_size = 0;
    if (header.encoding == HR_PAGE_PLAIN_DICTIONARY)
        header.encoding = is_dictionary ? HR_PAGE_PLAIN : HR_PAGE_DICTIONARY;
    if (!hr_is_page_size(header.size) || !hr_is_page_size(header.count) || !hr_is_page_size(header.level_size) ||
        !hr_is_page_size(header.repetition_size) ||
        header.level_size + header.repetition_size > hr_min(header.size, header.stored_size))
        return hr_extent_fail(extent, HR_CORRUPT, "has a page whose sizes are malformed", err);
    if (!suits_type(header.encoding, extent->field->physical) || (is_dictionary && header.encoding != HR_PAGE_PLAIN) ||
        (header.type == HR_DATA_PAGE && !has_usual_levels(extent->field, &header)))
        return hr_extent_fail(extent, HR_UNSUPPORTED, "has a page in an encoding that is not supported", err);
    int64_t levels_end = header.level_size + header.repetition_size;
    bool is_compressed = extent->chunk->codec != HR_CODEC_NONE && (header.is_compressed || !is_version_2);
    if (!is_compressed) header.size = header.stored_size;
    int64_t least_bits = hr_max(8 * (int64_t)extent->field->conversion.stored_width, 1);
    if ((is_compressed && claims_too_much(extent, &header, levels_end)) ||
        (is_dictionary ? header.count > 8 * header.size / least_bits
                       : !extent->field->repetition && header.count / 2 > hr_piece_group_rows(extent->piece)))
        return hr_extent_fail(extent, HR_CORRUPT, "has a page that claims more than it can hold", err);
    if (!is_dictionary && extent->field->repetition && header.count / 2 > extent->chunk->value_count)
        return hr_extent_fail(extent, HR_UNSUPPORTED, "has a page with more values than the footer gives it", err);
    *page = (hr_page){.stored_size = (u32)header.stored_size,
                      .size = (u32)header.size,
                      .level_size = (u32)header.level_size,
                      .level_offset = (u32)header.repetition_size,
                      .count = (u32)header.count,
                      .checksum = (u32)header.checksum,
                      .encoding = (hr_page_encoding)header.encoding,
                      .is_dictionary = is_dictionary,
                      .is_version_2 = is_version_2,
                      .is_compressed = is_compressed && header.size > levels_end,
                      .has_checksum = header.has_checksum};
    return HR_OK;
}

static hr_status add_page(hr_extent *extent, const hr_page *page, hr_error *err) {
    if (extent->page_count == extent->page_capacity) {
        size_t capacity = extent->page_capacity ? 2 * extent->page_capacity : 4;
        hr_page *pages = realloc(extent->pages, capacity * sizeof *pages);
        if (!pages) return hr_no_memory(err);
        extent->pages = pages;
        extent->page_capacity = capacity;
    }
    extent->pages[extent->page_count++] = *page;
    return HR_OK;
}

/* Any page of a column with lists may go on with the last row of the page before. */
static bool goes_on(const hr_extent *extent, const hr_header_reader *reader, int64_t row, int64_t entries) {
    int64_t end = extent->piece->first + extent->piece->rows;
    if (!extent->field->repetition) return row < end;
    bool has_all = reader->offset >= reader->chunk_end || entries == extent->chunk->value_count;
    return entries == 0 || (row <= end && !has_all) || (!hr_is_whole(extent) && row < end);
}

/* The device counts those of a whole chunk with lists. */
static hr_status count_rows(const hr_extent *extent, const hr_page *page, int64_t *rows, hr_error *err) {
    *rows = page->is_dictionary || extent->field->repetition ? 0 : page->count;
    bool must_look = !page->is_dictionary && extent->field->repetition && !hr_is_whole(extent);
    return must_look ? hr_count_row_starts(extent, page, rows, err) : HR_OK;
}

/* Leaves `mark` at the piece's last page, where the next piece may start. Like Polars, it leaves out any rows past
 * those that the footer states. */
static hr_status walk_pages(hr_extent *extent, hr_header_reader *reader, hr_bookmark *mark, hr_error *err) {
    const hr_piece *piece = extent->piece;
    int64_t row = mark->row, entries = 0, first_row = -1;
    if (mark->dictionary.is_dictionary) HR_CHECK(add_page(extent, &mark->dictionary, err));
    while (goes_on(extent, reader, row, entries)) {
        hr_page_header header;
        hr_page page;
        int64_t rows;
        mark->offset = reader->offset;
        mark->row = row;
        HR_CHECK(hr_headers_next(reader, &header, err));
        if (header.type == HR_INDEX_PAGE) continue;
        HR_CHECK(page_of(extent, header, &page, err));
        page.offset = reader->offset - header.stored_size;
        page.first_row = row;
        if (page.is_dictionary && (row > 0 || entries > 0 || mark->dictionary.is_dictionary))
            return hr_extent_fail(extent, HR_CORRUPT, "has a dictionary out of place", err);
        if (page.is_dictionary) mark->dictionary = page;
        HR_CHECK(count_rows(extent, &page, &rows, err));
        row += rows;
        entries += page.is_dictionary ? 0 : page.count;
        if (!page.is_dictionary && (page.count == 0 || (row <= piece->first && piece->first > 0))) continue;
        if (!page.is_dictionary && first_row < 0) first_row = page.first_row;
        HR_CHECK(add_page(extent, &page, err));
    }
    extent->skipped_rows = piece->first - first_row;
    if (!hr_is_whole(extent)) extent->rows = row - first_row;
    return HR_OK;
}

static hr_status find_pages(hr_extent *extent, const uint8_t *bytes, hr_bookmark *mark, hr_error *err) {
    hr_header_reader reader = hr_headers_open(&extent->piece->file->shared, extent->chunk, bytes);
    reader.offset = mark->offset;
    hr_status status = walk_pages(extent, &reader, mark, err);
    hr_headers_close(&reader);
    return reader.problem ? hr_extent_fail(extent, status, reader.problem, err) : status;
}

hr_status hr_list_pages(hr_extent *extent, const uint8_t *bytes, hr_error *err) {
    return find_pages(extent, bytes, &(hr_bookmark){extent->chunk, .offset = extent->chunk->start}, err);
}

hr_status hr_seek_pages(hr_extent *extent, hr_bookmark *bookmark, hr_error *err) {
    if (bookmark->chunk != extent->chunk || bookmark->row > extent->piece->first)
        *bookmark = (hr_bookmark){extent->chunk, .offset = extent->chunk->start};
    return find_pages(extent, NULL, bookmark, err);
}
