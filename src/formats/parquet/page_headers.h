/* The chain of page headers in a column chunk. */
#pragma once

#include "formats/parquet/footer.h"

/* The numbers are the format's. */
enum { HR_DATA_PAGE, HR_INDEX_PAGE, HR_DICTIONARY_PAGE, HR_DATA_PAGE_2 };

/* Only `type` and `stored_size` have been checked. */
typedef struct {
    int64_t type, size, stored_size, checksum;
    int64_t count, encoding, level_encoding, repetition_encoding, level_size, repetition_size;
    bool has_checksum, is_compressed;
} hr_page_header;

typedef struct {
    const hr_shared_file *file;
    int64_t offset, chunk_end; /* the offset is that of the next header */
    const char *problem;       /* what was malformed, if anything */

    /* The bytes at hand. */
    const uint8_t *bytes;
    int64_t start, end, next_read;
    uint8_t *owned;
} hr_header_reader;

/* `bytes` holds the whole chunk. If it is NULL, headers are read from the file, which the caller has entered. */
hr_header_reader hr_headers_open(const hr_shared_file *file, const hr_column_chunk *chunk, const uint8_t *bytes);
void hr_headers_close(hr_header_reader *reader);

/* Moves past the header and its page. Where it sets `problem`, it gives HR_CORRUPT and leaves the message unwritten. */
HR_MUST_CHECK hr_status hr_headers_next(hr_header_reader *reader, hr_page_header *out, hr_error *err);

/* The rows in a flat column's pages, up to the first malformed header or until there are `enough`. */
HR_MUST_CHECK hr_status hr_count_page_rows(const hr_shared_file *file, const hr_column_chunk *chunk, int64_t enough,
                                           int64_t *rows, hr_error *err);

static inline bool hr_is_page_size(int64_t value) {
    return value >= 0 && value <= INT32_MAX;
}
