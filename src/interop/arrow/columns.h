/* The Arrow arrays that a plan holds. They belong to its builder, and nothing changes them. */
#pragma once

#include "base/arena.h"
#include "interop/arrow/format.h"

/* Rows that lie together in one array. */
typedef struct {
    const struct ArrowArray *array;
    int64_t start; /* in the array's buffers, so offsets are included */
    int64_t first_row, rows;
    int64_t child_shift; /* from a child's place in the array to its row among the column's children */
} hr_arrow_piece;

typedef struct {
    hr_type type;
    hr_arrow_layout layout;
    bool nullable;
    HR_LIST(hr_arrow_piece) pieces;            /* in order; none is empty */
    struct hr_arrow_columns *children;         /* if it is nested */
    int64_t stride;                            /* for HR_ARROW_STRIDED */
    const struct hr_arrow_columns *dictionary; /* one column of entries, if this one holds their codes */
} hr_arrow_column;

struct hr_arrow_columns {
    int64_t rows;
    HR_LIST(hr_arrow_column) columns;
};

/* What a plan sees. */
static inline hr_type hr_arrow_decoded_type(const hr_arrow_column *column) {
    return (column->dictionary ? column->dictionary->columns.items : column)->type;
}

/* The bitmap, or NULL if the array has no nulls. */
static inline const uint8_t *hr_arrow_validity(const struct ArrowArray *array) {
    return array->null_count != 0 && array->n_buffers > 0 ? array->buffers[0] : NULL;
}

bool hr_arrow_has_types(const struct hr_arrow_columns *table, const hr_type *types, size_t count);

/* The rows from `row` that lie in one array, up to `end` at most. */
hr_arrow_piece hr_arrow_piece_at(const hr_arrow_column *column, int64_t row, int64_t end);

/* Among a nested column's children, the first of the piece's row `row`, which may be the one after its last. */
int64_t hr_arrow_first_child(const hr_arrow_column *column, hr_arrow_piece piece, int64_t row);

/* Likewise for one of the column's rows. It lies within the children, whatever the array holds. */
int64_t hr_arrow_children_before(const hr_arrow_column *column, int64_t row);

/* Takes the streams, as hr_plan_arrow does. NULL on failure. */
const struct hr_arrow_columns *hr_arrow_read_all(hr_builder *builder, struct ArrowArrayStream *const *streams,
                                                 size_t count, int64_t rows);

/* Takes the next batches of `stream`: those that come to `bytes`, or fewer if the stream ends or has none ready. They
 * belong to `builder`. NULL on failure, which is HR_IO if it is the stream's. */
const struct hr_arrow_columns *hr_arrow_read_window(hr_builder *builder, struct ArrowArrayStream *stream, int64_t bytes,
                                                    bool *ended);
