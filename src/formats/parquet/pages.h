/* Finding a column chunk's pages, whose headers form a chain. */
#pragma once

#include "formats/parquet/survey.h"

typedef struct {
    int64_t offset;    /* in the file, past the header */
    int64_t first_row; /* in its row group */
    u32 stored_size, size;
    u32 level_size, level_offset; /* version 2 keeps levels, never compressed, in front of the rest */
    u32 count, checksum;          /* the count is of entries, which without lists are rows */
    hr_page_encoding encoding;
    bool is_dictionary, is_version_2, is_compressed, has_checksum;

    /* On the device, as loading goes on. */
    int64_t position; /* in the buffer that is read into */
    const u8 *stored;
    const u8 *data; /* decompressed; past a version 2 page's levels */
    int64_t heap_offset;
} hr_page;

static inline u32 hr_page_levels_end(const hr_page *page) {
    return page->level_offset + page->level_size;
}

/* The pages that hold one column of a piece: its dictionary first, if it has one. */
typedef struct {
    const hr_piece *piece;
    const hr_field *field;
    const hr_column_chunk *chunk;
    hr_page *pages; /* the owner frees them */
    size_t page_count, page_capacity;
    int64_t rows,
        skipped_rows; /* for a column with lists: that start in its pages, and those of them before the piece */
} hr_extent;

static inline bool hr_is_whole(const hr_extent *extent) {
    return extent->piece->rows == hr_piece_group_rows(extent->piece);
}

/* Where the latest search in a column ended, so that the pieces of a large row group need not each start over. */
typedef struct {
    const hr_column_chunk *chunk;
    hr_page dictionary; /* if it says that it is one */
    int64_t offset, row;
} hr_bookmark;

/* From the bytes of the whole chunk. */
HR_MUST_CHECK hr_status hr_list_pages(hr_extent *extent, const uint8_t *bytes, hr_error *err);

/* From the headers in the file, which the caller has entered. */
HR_MUST_CHECK hr_status hr_seek_pages(hr_extent *extent, hr_bookmark *bookmark, hr_error *err);

/* Fails with "<file>: column '<name>' in row group <n> <problem>". */
hr_status hr_extent_fail(const hr_extent *extent, hr_status status, const char *problem, hr_error *err);
