/* The caller's names for columns, in explanations and profiles. A column with no name goes by those it is made of. */
#pragma once

#include "plan/plan.h"

enum { HR_MOST_LISTED_NAMES = 6, HR_NAME_BYTES = 40 };

/* Zeroed, it is empty. */
typedef struct {
    size_t count, steps;
    const char *names[HR_MOST_LISTED_NAMES];
    bool has_more;
    char text[HR_MOST_LISTED_NAMES * (HR_NAME_BYTES + 2) + 16];
} hr_name_list;

/* Each adds to the list, and gives its text so far, such as "price, size". An expression may be NULL. */
const char *hr_list_inputs(hr_name_list *list, const hr_plan *input, const hr_expr *const *exprs, size_t count);
const char *hr_list_column(hr_name_list *list, const hr_plan *plan, size_t index);
const char *hr_list_columns(hr_name_list *list, const hr_plan *plan, const bool *needed);

#define HR_INPUT_NAMES(input, exprs, count) hr_list_inputs(&(hr_name_list){0}, input, exprs, count)
#define HR_COLUMN_NAMES(plan, needed) hr_list_columns(&(hr_name_list){0}, plan, needed)
