/* Moving rows from plain columns to others. One launch makes many moves, so small columns and parts cost little. */
#pragma once

#include "kernels/types.h"

typedef enum {
    HR_MOVE_VALUES,     /* of `width` bytes */
    HR_MOVE_WIDENED,    /* signed 64-bit values, to 128 bits */
    HR_MOVE_BITS,       /* booleans, to a zeroed bitmap */
    HR_MOVE_TEXT,       /* views, and their long text to `to_heap` */
    HR_MOVE_LOOSE_TEXT, /* likewise, from views that hold their text's address */
    HR_MOVE_MEASURE     /* no value moves: long text is only tallied, or with a `width` of eight, ranges' lengths */
} hr_move_kind;

/* Zero at first, and shared by all the moves into one column. */
typedef struct {
    u64 long_bytes;
    u64 nulls; /* counted only for a bitmap */
} hr_move_tally;

/* A null row arrives as zeros. */
typedef struct {
    const void *values;
    const u8 *valid, *heap;
    void *to_values, *to_valid; /* the starts of the arrays; `to_valid` may be NULL */
    u8 *to_heap;
    hr_move_tally *tally;
    u32 count, to_row;
    u32 tile_end; /* the tiles of this move and of those before it */
    u8 kind, width;
    u8 valid_as_bits; /* `to_valid` is a zeroed bitmap */
} hr_move;

enum { HR_MOVE_TILE = 1024, HR_MOVES_PER_LAUNCH = 48 };

typedef struct {
    const u32 *rows; /* that each move reads, where HR_NO_ROW is a null; NULL for its first `count` */
    u32 count;
    hr_move moves[HR_MOVES_PER_LAUNCH];
} hr_move_args;
