/* Choosing where to cut rows into ranges. A bound is a row's keys and its position among the rows, so that equal keys
 * are cut too, in input order: skew cannot make a range large, and the sort stays stable. */
#pragma once

#include "exec/sort/pile.h"
#include "exec/sort/sort.h"
#include "kernels/tables/sort_abi.h"

typedef struct {
    hr_chunk *rows;       /* in sorted order, with a column for each key */
    hr_sort_column *keys; /* of `rows` */
    int64_t positions[HR_MAX_RANGES - 1];
} hr_bounds;

/* Cuts a pile of two rows or more into at most `ranges` of about equal rows, none of them empty. Its sample takes about
 * `sample_bytes` at most. The caller frees *out, also after a failure. */
void hr_choose_bounds(hr_scope *scope, const hr_pile *pile, const hr_sort_request *request, int64_t ranges,
                      int64_t sample_bytes, hr_bounds *out);
void hr_bounds_free(hr_bounds *bounds);
