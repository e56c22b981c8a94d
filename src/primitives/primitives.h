/* Building blocks that need no generated code. Pointers are device addresses, columns are plain, and failures go to the
 * scope. A chunk that is returned is the caller's, and is NULL after a failure. */
#pragma once

#include "memory/chunk.h"

/* A scope for holds that should end before those of `outer`. It starts with the failure of `outer`, if there is one. */
static inline hr_scope hr_inner_scope_open(const hr_scope *outer) {
    return (hr_scope){.run = outer->run, .err = outer->err, .status = outer->status, .watch = outer->watch};
}

/* Passes its failure outward. True if neither has failed. */
static inline bool hr_inner_scope_close(hr_scope *outer, hr_scope *inner) {
    return hr_scope_note(outer, hr_scope_close(inner));
}

/* sums[i] = counts[0] + ... + counts[i - 1], for i from 0 to `count` inclusive. It does not wait. */
void hr_prefix_sum(hr_scope *scope, const u32 *counts, int64_t count, u64 *sums);

/* Gives how many `flags` are 1 (the rest are 0), after waiting for the queue. *rows gets their positions in order, in
 * the scope's scratch memory, or NULL if that is none or all of them. */
int64_t hr_select_rows(hr_scope *scope, const u8 *flags, int64_t count, const u32 **rows);

typedef struct {
    u8 *bytes;
    int64_t size;
    const u64 *bytes_before; /* each row, and then in all */
} hr_laid_text;

/* Copies the texts, which come to less than 2 GiB, into scratch memory; or into a new buffer, if `kept` is given. */
hr_laid_text hr_lay_end_to_end(hr_scope *scope, const hr_column *texts, int64_t rows, hr_buffer **kept);

/* A text column whose long views are loose: their last eight bytes hold the text's device address. */
typedef struct {
    hr_column *column;
    hr_view *views;     /* its values */
    int64_t long_bytes; /* not zero */
} hr_loose_text;

/* Copies each column's text into a new heap of its own, and rewrites its views to match. It takes one launch, and so at
 * most HR_MOVES_PER_LAUNCH columns. */
void hr_adopt_text(hr_scope *scope, const hr_loose_text *columns, size_t count, int64_t rows);

/* The given rows of `chunk`, or its first `count` if `rows` is NULL. Text and children are copied unless sharing takes
 * less, so the result holds no more than it needs. Only one large column is pinned at a time. It may wait if there is a
 * heap. */
hr_chunk *hr_chunk_gather(hr_scope *scope, const hr_chunk *chunk, const u32 *rows, int64_t count);

#define HR_ANY_SIZE (INT64_MAX / 2)

/* Likewise, but it takes only the leading rows, and at least one, if all would come to more than `max_bytes`. */
hr_chunk *hr_chunk_gather_within(hr_scope *scope, const hr_chunk *chunk, const u32 *rows, int64_t count,
                                 int64_t max_bytes);

/* The rows of one or more chunks in one. It takes the chunks, even on failure, and frees their columns as it goes. A
 * column has validity if any part has. More than HR_MAX_CHUNK_ROWS rows are HR_UNSUPPORTED. */
hr_chunk *hr_chunk_concat(hr_scope *scope, hr_chunk **chunks, size_t count);
