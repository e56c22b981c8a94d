/* Between columns and the dense arrays of other libraries. */
#pragma once

#include "kernels/operations/operation_abi.h"

enum { HR_DENSE_COLUMNS = 64, HR_DENSE_TILE_CELLS = 4096 };
enum { HR_DENSE_AT_ONCE_SHIFT = 2, HR_DENSE_AT_ONCE = 1 << HR_DENSE_AT_ONCE_SHIFT };

typedef struct {
    const void *values;
    const u8 *valid;
    u32 family, width; /* an hr_family, and bytes */
} hr_dense_source;

/* Writes some neighbouring columns of a matrix whose rows lie end to end. Floats may be made of any numbers, and a null
 * gives NaN; other cells are copied as they are. */
typedef struct {
    hr_dense_source sources[HR_DENSE_COLUMNS];
    u8 *cells; /* the first to write */
    i64 rows, row_cells;
    u32 count, width, makes_floats;
    u32 tile_shift; /* a tile has 1 << tile_shift rows */
    u32 *has_null;  /* optional: set for each source that has one */
} hr_dense_write_args;

typedef struct {
    const u8 *cells;
    u8 *values;
    i64 rows, stride; /* in cells */
    u32 width;
} hr_dense_read_args;
