/* What converting between nested Arrow arrays and packed values shares. docs/functions.md gives the packed layout. */
#pragma once

#include "base/writer.h"
#include "interop/arrow/format.h"

typedef enum { HR_SHAPE_FLAT, HR_SHAPE_NULL, HR_SHAPE_LIST, HR_SHAPE_ARRAY, HR_SHAPE_STRUCT } hr_shape_kind;

/* An Arrow type, with the buffers of an array of that type which is being written. */
typedef struct hr_shape {
    hr_shape_kind kind;
    hr_type type;           /* if flat */
    hr_arrow_layout layout; /* if flat, or a list */
    size_t width;           /* of its value as an item; zero where that varies */
    int64_t array_size, child_count;
    struct hr_shape *children;

    int64_t rows, nulls;
    hr_writer validity, values, heap;
} hr_shape;

/* Fills the zeroed `shape`. Free it even if this fails. */
HR_MUST_CHECK hr_status hr_shape_read(hr_shape *shape, const struct ArrowSchema *schema, hr_error *err);
void hr_shape_free(hr_shape *shape);

/* Adds a row's validity. Its values are the caller's to add. */
void hr_shape_add_row(hr_shape *shape, bool valid);
void hr_append_bit(hr_writer *bitmap, int64_t index, bool bit);

typedef hr_status hr_batch_converter(const hr_shape *from, const struct ArrowArray *batch, hr_shape *to, hr_error *err);

/* Converts every batch of `input` to the type of the stream `like`, or to large binary if that is NULL. It takes both
 * streams, even on failure. */
HR_MUST_CHECK hr_status hr_convert_stream(struct ArrowArrayStream *input, struct ArrowArrayStream *like,
                                          hr_batch_converter *convert, struct ArrowArrayStream *out, hr_error *err);
