#include "formats/parquet/row_starts.h"

#include "base/numbers.h"
#include "formats/parquet/host_codecs.h"

#include <stdlib.h>
#include <string.h>

static uint64_t read_header(hr_bytes levels, size_t *at) {
    uint64_t header = 0;
    for (int shift = 0; *at < levels.size && shift < 35; shift += 7) {
        header |= (uint64_t)(levels.bytes[*at] & 0x7F) << shift;
        if (levels.bytes[(*at)++] < 0x80) break;
    }
    return header;
}

/* Among the first `count` levels, which are a byte wide at most. The device judges whether they are well formed. */
static int64_t count_zeros(hr_bytes levels, int width, int64_t count) {
    int64_t zeros = 0;
    for (size_t at = 0; at < levels.size && count > 0;) {
        uint64_t header = read_header(levels, &at);
        int64_t length = hr_min((int64_t)(header >> 1) * (header & 1 ? 8 : 1), count);
        count -= length;
        if (!(header & 1)) {
            zeros += at < levels.size && levels.bytes[at++] == 0 ? length : 0;
            continue;
        }
        for (size_t bit = 8 * at; length-- > 0 && bit / 8 < levels.size; bit += (size_t)width) {
            unsigned pair = levels.bytes[bit / 8] | (bit / 8 + 1 < levels.size ? levels.bytes[bit / 8 + 1] << 8 : 0);
            zeros += (pair >> bit % 8 & ((1U << width) - 1)) == 0;
        }
        at += (header >> 1) * (size_t)width;
    }
    return zeros;
}

static hr_bytes leading_levels(const uint8_t *data, uint32_t size) {
    uint32_t length = 0;
    if (size < sizeof length) return (hr_bytes){0};
    memcpy(&length, data, sizeof length);
    return (hr_bytes){data + sizeof length, (size_t)hr_min(length, size - (uint32_t)sizeof length)};
}

hr_status hr_count_row_starts(const hr_extent *extent, const hr_page *page, int64_t *rows, hr_error *err) {
    hr_status status = HR_OK;
    bool unpacks = page->is_compressed && !page->is_version_2;
    if (unpacks && !hr_host_reads(extent->chunk->codec))
        return hr_extent_fail(extent, HR_UNSUPPORTED, "is cut, which takes a library for its codec", err);
    uint32_t size = page->is_version_2 ? page->level_offset : page->stored_size;
    uint8_t *stored = malloc((size_t)size + (unpacks ? page->size : 0) + 1);
    if (!stored) return hr_no_memory(err);
    HR_TRY(hr_shared_file_read(&extent->piece->file->shared, stored, page->offset, size, err));
    if (unpacks && !hr_host_decompress(extent->chunk->codec, (hr_bytes){stored, size}, stored + size, page->size))
        HR_TRY(hr_extent_fail(extent, HR_CORRUPT, "has a page that cannot be decompressed", err));
    hr_bytes levels =
        page->is_version_2 ? (hr_bytes){stored, size} : leading_levels(stored + (unpacks ? size : 0), page->size);
    *rows = count_zeros(levels, 32 - __builtin_clz(extent->field->repetition), page->count);
done:
    free(stored);
    return status;
}
