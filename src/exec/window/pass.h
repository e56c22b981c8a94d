/* The functions of one of a window's orders, as steps on words of 8 or 16 bytes. */
#pragma once

#include "exec/lower.h"
#include "exec/sort/sort.h"
#include "plan/window_functions.h"

#define HR_NO_OPERAND SIZE_MAX

typedef struct {
    hr_span_kind kind;
    int64_t first, last;
    size_t first_base, last_base; /* operands, if it is searched */
    hr_frame_part part;
    bool ends_at_row;
} hr_window_span;

typedef enum { HR_STEP_LENGTH, HR_STEP_FOLD, HR_STEP_VISIT } hr_window_step_kind;

typedef struct {
    hr_window_step_kind kind;
    hr_window_span span;
    size_t input, other; /* operands */
    hr_type type;
    bool nullable;

    hr_fold_kind fold;
    hr_fold_options options; /* a visit reads these too, and `alpha` is a quantile's fraction */
    hr_visit_kind visit;
    hr_interpolation interpolation;
    const double *weights;
    bool counts_peers;
    bool reads_last_step, is_hidden; /* a hidden step's result is only for the next */
} hr_window_step;

/* The columns that lay rows out: the partition's keys, then the order's. */
typedef struct {
    const hr_sort_column *columns;
    size_t key_count, count;
} hr_row_layout;

typedef struct {
    const hr_window_order *order;
    HR_LIST(const hr_expr *) operands;
    size_t read_count; /* the leading operands, which steps read; the others only lay rows out */
    size_t time;       /* the operand that ranges are searched in */
    hr_row_layout layout;
    HR_LIST(hr_window_step) steps;
    bool uses_peers;
} hr_window_pass;
