/* Turning the arrays of an IPC file, which cannot be trusted, into a column. */
#pragma once

#include "kernels/column_abi.h"

/* Text that offsets or views point into, and where it lies in the column's heap. */
typedef struct {
    i64 first_offset; /* of its first byte, as the file counts */
    i64 size, position;
} hr_ipc_text;

/* Some rows of one array. Places are in the bytes that were read. */
typedef struct {
    i64 first_row;     /* in the column */
    i64 valid, values; /* negative for no bitmap */
    i64 first_text, text_count;
} hr_ipc_piece;

typedef struct {
    const u8 *stored, *heap;
    const hr_ipc_piece *pieces;
    const hr_ipc_text *texts;
    i64 piece_count, rows;
    u32 value_bits, is_utf8;
    u8 *valid; /* these are written, unless they are NULL */
    u8 *booleans;
    i64 *short_decimals;
    hr_view *views;
    u32 *has_fault;
} hr_ipc_args;
