/* What the pandas accelerator needs besides headrace.h. These functions are exported for the Python package that ships
 * with the library, and are no part of the public interface. */
#pragma once

#include "base/pages.h"
#include "headrace.h"

typedef struct {
    hr_table *table;
    size_t column;
} hr_mirror_column;

/* A table of the rows [first, first + rows) of one or more columns of one context, which shares their buffers. */
HR_API HR_MUST_CHECK hr_status hr_private_mirror_pick(const hr_mirror_column *columns, size_t count, int64_t first,
                                                      int64_t rows, hr_table **out, hr_error *err);

/* The device bytes that a table's rows take; and all that a context may hold. */
HR_API int64_t hr_private_mirror_bytes(const hr_table *table);
HR_API int64_t hr_private_mirror_limit(const hr_context *context);

typedef struct {
    int64_t start, end;
} hr_mirror_range;

/* A table of one column of fixed width, equal to the C array `bytes`. The first column of `table` must equal that array
 * outside `changed`, which are ranges of bytes: only they are uploaded. */
HR_API HR_MUST_CHECK hr_status hr_private_mirror_patch(const hr_table *table, const void *bytes,
                                                       const hr_mirror_range *changed, size_t count, hr_table **out,
                                                       hr_error *err);

/* Rows on the host. Positions count from `bytes`. */
typedef struct {
    hr_pages *pages; /* the caller's, for hr_private_mirror_release */
    uint8_t *bytes;
    int64_t size, rows;
    int64_t validity, text; /* where a bitmap and the text start; zero if there is no bitmap */
} hr_mirror_image;

/* Room for `size` bytes. */
HR_API HR_MUST_CHECK hr_status hr_private_mirror_allocate(int64_t size, hr_mirror_image *out, hr_error *err);

/* Writes a table's first column as a C array, from the byte `start` of `pages` on. Nulls give values that mean nothing.
 */
HR_API HR_MUST_CHECK hr_status hr_private_mirror_download(hr_table *table, const hr_pages *pages, int64_t start,
                                                          hr_error *err);

/* One or more rows of a table's first column from `first` on, as Arrow text with 64-bit offsets, which come first. */
HR_API HR_MUST_CHECK hr_status hr_private_mirror_download_text(hr_table *table, int64_t first, hr_mirror_image *out,
                                                               hr_error *err);
HR_API void hr_private_mirror_release(hr_pages *pages);

/* Writes two words to `hashes` for each `part_bytes` of host memory. They detect accidents, not adversaries. */
HR_API HR_MUST_CHECK hr_status hr_private_mirror_hash(hr_context *context, const void *bytes, int64_t size,
                                                      int64_t part_bytes, uint64_t *hashes, hr_error *err);
