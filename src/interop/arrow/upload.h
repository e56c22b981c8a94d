/* Cutting a plan's Arrow arrays into chunks on the device. */
#pragma once

#include "interop/arrow/columns.h"
#include "memory/source.h"

/* Where the next chunk starts, and a guess at its rows' size, text included. */
typedef struct {
    int64_t row;
    double row_bytes;
} hr_arrow_cursor;

/* A column's bytes per row, without its heap. */
static inline int64_t hr_arrow_fixed_bytes(const hr_arrow_column *column) {
    return hr_type_width(column->type) + column->nullable;
}

/* The next rows, of which there must be some, ready for the calling thread's queue. Only success moves the cursor. */
hr_chunk *hr_arrow_upload(hr_scope *scope, const struct hr_arrow_columns *table, hr_arrow_cursor *cursor);

/* Waits for the calling thread's queue even if the scope has failed, since another thread may free what it writes. */
void hr_arrow_hand_over(hr_scope *scope);
