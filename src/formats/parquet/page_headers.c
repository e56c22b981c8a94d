#include "formats/parquet/page_headers.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { HEADER_GUESS = 1024, SMALL_PAGE_BYTES = 16 << 10, SMALL_PAGES_READ = 128 << 10, MAX_HEADER_BYTES = 64 << 20 };

hr_header_reader hr_headers_open(const hr_shared_file *file, const hr_column_chunk *chunk, const uint8_t *bytes) {
    int64_t end = chunk->start + chunk->size;
    return (hr_header_reader){file, chunk->start, end, .bytes = bytes, chunk->start, bytes ? end : 0, HEADER_GUESS};
}

void hr_headers_close(hr_header_reader *reader) {
    free(reader->owned);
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

static hr_page_header parse_header(hr_thrift *reader) {
    hr_page_header header = {-1,
                             -1,
                             -1,
                             .count = -1,
                             .level_encoding = HR_PAGE_RLE,
                             .repetition_encoding = HR_PAGE_RLE,
                             .is_compressed = true};
    int64_t *const version_1[] = {
        [1] = &header.count, &header.encoding, &header.level_encoding, &header.repetition_encoding};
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

static hr_status fetch(hr_header_reader *reader, int64_t size, hr_error *err) {
    size = hr_min(size, reader->chunk_end - reader->offset);
    uint8_t *bytes = realloc(reader->owned, (size_t)size);
    if (!bytes) return hr_no_memory(err);
    reader->bytes = reader->owned = bytes;
    reader->start = reader->offset;
    reader->end = reader->offset + size;
    return hr_shared_file_read(reader->file, bytes, reader->start, size, err);
}

static hr_status reject(hr_header_reader *reader, const char *problem) {
    reader->problem = problem;
    return HR_CORRUPT;
}

hr_status hr_headers_next(hr_header_reader *reader, hr_page_header *out, hr_error *err) {
    static const char malformed[] = "has a malformed page header";
    if (reader->offset >= reader->chunk_end) return reject(reader, "ends before its last row");
    if (reader->offset >= reader->end) HR_CHECK(fetch(reader, reader->next_read, err));
    for (;;) {
        int64_t at_hand = reader->end - reader->offset;
        hr_thrift fields = hr_thrift_open(reader->bytes + (reader->offset - reader->start), (size_t)at_hand);
        *out = parse_header(&fields);
        if (!fields.failed) {
            reader->offset = reader->start + (fields.at - reader->bytes);
            break;
        }
        if (!fields.ran_out || reader->end == reader->chunk_end || at_hand > MAX_HEADER_BYTES)
            return reject(reader, malformed);
        HR_CHECK(fetch(reader, hr_max(4 * at_hand, reader->next_read), err));
    }
    if (!hr_is_page_size(out->stored_size) || out->stored_size > reader->chunk_end - reader->offset ||
        out->type < HR_DATA_PAGE || out->type > HR_DATA_PAGE_2)
        return reject(reader, malformed);
    reader->offset += out->stored_size;
    reader->next_read = out->stored_size < SMALL_PAGE_BYTES ? SMALL_PAGES_READ : HEADER_GUESS;
    return HR_OK;
}

hr_status hr_count_page_rows(const hr_shared_file *file, const hr_column_chunk *chunk, int64_t enough, int64_t *rows,
                             hr_error *err) {
    hr_status status = HR_OK;
    hr_header_reader reader = hr_headers_open(file, chunk, NULL);
    hr_page_header header;
    *rows = 0;
    while (*rows < enough && (status = hr_headers_next(&reader, &header, err)) == HR_OK)
        if ((header.type == HR_DATA_PAGE || header.type == HR_DATA_PAGE_2) && hr_is_page_size(header.count))
            *rows += header.count;
    hr_headers_close(&reader);
    return reader.problem ? HR_OK : status;
}
