#include "parquet/pages.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { DATA_PAGE, INDEX_PAGE, DICTIONARY_PAGE, DATA_PAGE_2 };
enum { HEADER_GUESS = 1024, SMALL_PAGE_BYTES = 16 << 10, SMALL_PAGES_READ = 128 << 10, MAX_HEADER_BYTES = 64 << 20 };

typedef struct {
    int64_t type, size, stored_size, checksum;
    int64_t count, encoding, level_encoding, level_size, repetition_size;
    bool has_checksum, is_compressed;
} page_header;

/* The bytes of a chunk that are at hand. */
typedef struct {
    const uint8_t *bytes;
    int64_t start, end;
    int64_t next_read;
    uint8_t *owned;
} window;

hr_status hr_extent_fail(const hr_extent *extent, hr_status status, const char *problem, hr_error *err) {
    hr_bytes name = extent->field->name;
    return hr_fail(err, status, "%s: column '%.*s' in row group %zu %s", extent->piece->file->shared.path,
                   (int)name.size, (const char *)name.bytes, extent->piece->group, problem);
}

static void read_numbers(hr_thrift *reader, int64_t *const *by_id, int ids, bool *is_compressed) {
    enum { IS_COMPRESSED = 7 };
    HR_EACH_FIELD(reader, id) {
        if (id >= 0 && id < ids && by_id[id])
            *by_id[id] = hr_thrift_integer(reader);
        else if (id == IS_COMPRESSED && is_compressed)
            *is_compressed = hr_thrift_boolean(reader);
        else
            hr_thrift_skip(reader);
    }
}

static page_header parse_header(hr_thrift *reader) {
    page_header header = {-1, -1, -1, .count = -1, .level_encoding = HR_PAGE_RLE, .is_compressed = true};
    int64_t *const version_1[] = {[1] = &header.count, &header.encoding, &header.level_encoding};
    int64_t *const dictionary[] = {[1] = &header.count, &header.encoding};
    int64_t *const version_2[] = {
        [1] = &header.count, [4] = &header.encoding, &header.level_size, &header.repetition_size};
    HR_EACH_FIELD(reader, id) {
        header.has_checksum |= id == 4;
        switch (id) {
        case 1: header.type = hr_thrift_integer(reader); break;
        case 2: header.size = hr_thrift_integer(reader); break;
        case 3: header.stored_size = hr_thrift_integer(reader); break;
        case 4: header.checksum = hr_thrift_integer(reader); break;
        case 5: read_numbers(reader, version_1, HR_COUNT_OF(version_1), NULL); break;
        case 7: read_numbers(reader, dictionary, HR_COUNT_OF(dictionary), NULL); break;
        case 8: read_numbers(reader, version_2, HR_COUNT_OF(version_2), &header.is_compressed); break;
        default: hr_thrift_skip(reader);
        }
    }
    return header;
}

static hr_status move_window(const hr_extent *extent, window *view, int64_t start, int64_t size, hr_error *err) {
    size = hr_min(size, extent->chunk->start + extent->chunk->size - start);
    uint8_t *bytes = realloc(view->owned, (size_t)size);
    if (!bytes) return hr_no_memory(err);
    *view = (window){bytes, start, start + size, view->next_read, bytes};
    return hr_shared_file_read(&extent->piece->file->shared, bytes, start, size, err);
}

/* Moves *offset past the header. */
static hr_status read_header(const hr_extent *extent, window *view, int64_t *offset, page_header *out, hr_error *err) {
    int64_t chunk_end = extent->chunk->start + extent->chunk->size;
    if (*offset >= chunk_end) return hr_extent_fail(extent, HR_CORRUPT, "ends before its last row", err);
    if (*offset >= view->end) HR_CHECK(move_window(extent, view, *offset, view->next_read, err));
    for (;;) {
        int64_t at_hand = view->end - *offset;
        hr_thrift reader = hr_thrift_open(view->bytes + (*offset - view->start), (size_t)at_hand);
        *out = parse_header(&reader);
        if (!reader.failed) {
            *offset = view->start + (reader.at - view->bytes);
            return HR_OK;
        }
        if (!reader.ran_out || view->end == chunk_end || at_hand > MAX_HEADER_BYTES)
            return hr_extent_fail(extent, HR_CORRUPT, "has a malformed page header", err);
        HR_CHECK(move_window(extent, view, *offset, hr_max(4 * at_hand, view->next_read), err));
    }
}

static bool is_size(int64_t value) {
    return value >= 0 && value <= INT32_MAX;
}

/* A false size must not claim much memory. */
static int64_t most_unpacked_bytes(const hr_column_chunk *chunk, int64_t stored_size) {
    int64_t best_ratio = chunk->codec == HR_CODEC_SNAPPY ? 22 : chunk->codec == HR_CODEC_BROTLI ? INT32_MAX : 1 << 16;
    return hr_min(stored_size * best_ratio, 2 * chunk->unpacked_size + HR_MIB);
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

static hr_status page_of(const hr_extent *extent, page_header header, hr_page *page, hr_error *err) {
    bool is_dictionary = header.type == DICTIONARY_PAGE, is_version_2 = header.type == DATA_PAGE_2;
    if (!is_version_2) header.level_size = header.repetition_size = 0;
    if (header.encoding == HR_PAGE_PLAIN_DICTIONARY)
        header.encoding = is_dictionary ? HR_PAGE_PLAIN : HR_PAGE_DICTIONARY;
    if (!is_size(header.size) || !is_size(header.count) || !is_size(header.level_size) ||
        !is_size(header.repetition_size) ||
        header.level_size + header.repetition_size > hr_min(header.size, header.stored_size))
        return hr_extent_fail(extent, HR_CORRUPT, "has a page whose sizes are malformed", err);
    if (!suits_type(header.encoding, extent->field->physical) || (is_dictionary && header.encoding != HR_PAGE_PLAIN) ||
        (header.type == DATA_PAGE && extent->field->is_optional && header.level_encoding != HR_PAGE_RLE))
        return hr_extent_fail(extent, HR_UNSUPPORTED, "has a page in an encoding that is not supported", err);
    int64_t levels_end = header.level_size + header.repetition_size;
    bool is_compressed = extent->chunk->codec != HR_CODEC_NONE && (header.is_compressed || !is_version_2);
    if (!is_compressed) header.size = header.stored_size;
    int64_t least_bits = hr_max(8 * (int64_t)extent->field->conversion.stored_width, 1);
    if ((is_compressed &&
         header.size - levels_end > most_unpacked_bytes(extent->chunk, header.stored_size - levels_end)) ||
        (is_dictionary && header.count > 8 * header.size / least_bits))
        return hr_extent_fail(extent, HR_CORRUPT, "has a page that claims more than it can hold", err);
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

/* Leaves `mark` at the piece's last page, where the next piece may start. */
static hr_status walk_pages(hr_extent *extent, window *view, hr_bookmark *mark, hr_error *err) {
    const hr_piece *piece = extent->piece;
    int64_t offset = mark->offset, row = mark->row, chunk_end = extent->chunk->start + extent->chunk->size;
    if (mark->dictionary.is_dictionary) HR_CHECK(add_page(extent, &mark->dictionary, err));
    while (row < piece->first + piece->rows) {
        page_header header;
        hr_page page;
        mark->offset = offset;
        mark->row = row;
        HR_CHECK(read_header(extent, view, &offset, &header, err));
        if (!is_size(header.stored_size) || header.stored_size > chunk_end - offset || header.type < DATA_PAGE ||
            header.type > DATA_PAGE_2)
            return hr_extent_fail(extent, HR_CORRUPT, "has a malformed page header", err);
        offset += header.stored_size;
        view->next_read = header.stored_size < SMALL_PAGE_BYTES ? SMALL_PAGES_READ : HEADER_GUESS;
        if (header.type == INDEX_PAGE) continue;
        HR_CHECK(page_of(extent, header, &page, err));
        page.offset = offset - header.stored_size;
        page.first_row = row;
        if (page.is_dictionary && (row > 0 || mark->dictionary.is_dictionary))
            return hr_extent_fail(extent, HR_CORRUPT, "has a dictionary out of place", err);
        if (page.is_dictionary) mark->dictionary = page;
        if (!page.is_dictionary) row += page.count;
        if (page.is_dictionary || (page.count > 0 && row > piece->first)) HR_CHECK(add_page(extent, &page, err));
    }
    if (row > hr_piece_group_rows(piece)) return hr_extent_fail(extent, HR_CORRUPT, "has too many rows", err);
    return HR_OK;
}

hr_status hr_list_pages(hr_extent *extent, const uint8_t *bytes, hr_error *err) {
    const hr_column_chunk *chunk = extent->chunk;
    window view = {bytes, chunk->start, chunk->start + chunk->size};
    hr_status status = walk_pages(extent, &view, &(hr_bookmark){chunk, .offset = chunk->start}, err);
    free(view.owned);
    return status;
}

hr_status hr_seek_pages(hr_extent *extent, hr_bookmark *bookmark, hr_error *err) {
    if (bookmark->chunk != extent->chunk || bookmark->row > extent->piece->first)
        *bookmark = (hr_bookmark){extent->chunk, .offset = extent->chunk->start};
    window view = {.next_read = HEADER_GUESS};
    hr_status status = walk_pages(extent, &view, bookmark, err);
    free(view.owned);
    return status;
}
