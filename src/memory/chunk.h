/* Columns, and the chunks of rows that flow through pipelines. kernels/column_abi.h gives the layout. */
#pragma once

#include "base/types.h"
#include "kernels/column_abi.h"
#include "memory/scope.h"

/* Row ids inside a chunk are 32-bit. */
#define HR_MAX_CHUNK_ROWS ((int64_t)INT32_MAX)

/* A reference to a buffer, and where in it an array starts. */
typedef struct {
    hr_buffer *buffer; /* NULL for none */
    int64_t offset;
} hr_span;

typedef struct {
    hr_type type;
    hr_span values, valid, heap, codes; /* a heap runs to the end of its buffer */
    hr_encoding encoding;
    int code_width;
    int64_t base;

    /* A nested column is plain, and its values are ranges of these rows: a list's items, or a column for each of a
     * struct's fields. They are plain too, and may be NULL if every range is empty. A field that the query never reads
     * may have no buffers. Whoever holds the column has a reference to every buffer under it. */
    struct hr_chunk *children;
} hr_column;

/* A chunk has a reference to each buffer, and one owner unless it holds a column's children. Its buffers are unpinned
 * between uses. */
typedef struct hr_chunk {
    _Atomic size_t other_owners;
    int64_t rows;
    size_t column_count;
    hr_column columns[];
} hr_chunk;

/* The columns are zeroed. NULL when host memory runs out. */
hr_chunk *hr_chunk_new(size_t column_count, int64_t rows);
void hr_chunk_free(hr_chunk *chunk);

/* Rows of `chunk`, sharing its buffers. NULL when host memory runs out. */
hr_chunk *hr_chunk_slice(const hr_chunk *chunk, int64_t first, int64_t rows);

/* Likewise for `count` of its columns, in a chunk that has room for `width`. */
hr_chunk *hr_chunk_part(const hr_chunk *chunk, size_t first, size_t count, size_t width, int64_t skipped, int64_t rows);

/* The bytes that its rows take, counting each heap and all children. */
int64_t hr_chunk_bytes(const hr_chunk *chunk);

/* About what so many of them take. `children` may be NULL. */
int64_t hr_bytes_of_children(const hr_chunk *children, int64_t count);

/* Drops its first rows. */
void hr_column_skip(hr_column *column, int64_t rows);

/* Calls `visit` on each of its buffers, children's included, until that gives false. Gives how often it gave true. */
size_t hr_column_each_buffer(const hr_column *column, bool (*visit)(hr_buffer *buffer, void *data), void *data);

/* A copy with references of its own. */
hr_column hr_column_share(const hr_column *column);
hr_chunk *hr_children_share(hr_chunk *children);
void hr_column_release(hr_column *column);
hr_device_column hr_scope_pin_column(hr_scope *scope, const hr_column *column);

/* Allocates a plain column's values, and its validity if `nullable`, and gives them to write into. The caller releases
 * *out, also after a failure. */
typedef struct {
    void *values;
    u8 *valid;
} hr_column_writer;
hr_column_writer hr_scope_new_column(hr_scope *scope, hr_type type, int64_t rows, bool nullable, hr_column *out);

/* For a caller about to read one column of several chunks in turn. Brings it back to the device for the leading ones,
 * as far as room allows, and gives how many they are: at least one. */
size_t hr_restore_column(const hr_run *run, const hr_chunk *const *chunks, size_t count, size_t column);
