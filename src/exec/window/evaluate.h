/* From a window's operands in input order to its results in input order. */
#pragma once

#include "exec/chunk_list.h"
#include "exec/window/pages.h"

/* Zeroed but for `pass` and the survey's layout, it is ready. */
typedef struct {
    const hr_window_pass *pass;
    hr_order_survey survey;
    hr_chunk_list operands;
    int64_t operand_bytes;

    hr_chunk_list results;
    hr_source *restored; /* gives the results */
    hr_chunk *current;
    int64_t rows_taken; /* of `current` */
    hr_buffer *inverse; /* if `current` is all the results, in partition order: where each input row's is */
    hr_arena arena;
} hr_evaluation;

/* Takes the next rows' operands, which are plain, even on failure. */
void hr_evaluation_add(hr_scope *scope, hr_evaluation *self, hr_chunk *operands);

/* After the last of them. */
void hr_evaluation_run(hr_scope *scope, hr_evaluation *self);

/* How many more rows can be taken at once: at least one, unless it fails. */
int64_t hr_evaluation_ready(hr_scope *scope, hr_evaluation *self);

/* The results of the steps that are not hidden, for so many rows. NULL on failure. */
hr_chunk *hr_evaluation_take(hr_scope *scope, hr_evaluation *self, int64_t rows);

/* It may be repeated. */
void hr_evaluation_free(hr_evaluation *self);
