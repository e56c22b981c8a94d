/* Window functions as plan nodes. */
#pragma once

#include "plan/plan.h"
#include "plan/window_functions.h"

/* A function that has been checked, and the order that it runs in. */
typedef struct {
    hr_window_function function;
    hr_window_order order;
} hr_window_request;

/* A plan that starts with the input's columns, and on it an expression for each request, in `results`. Requests of one
 * order share a sort, and equal ones a column. It borrows what it is given. */
const hr_plan *hr_plan_with_windows(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys,
                                    size_t key_count, const hr_window_request *requests, size_t count,
                                    const hr_expr **results);

/* The input, if the rows of each set of equal keys come in that order. It borrows what it is given. */
const hr_plan *hr_plan_in_order(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys, size_t key_count,
                                const hr_sort_key *order, size_t order_count);
