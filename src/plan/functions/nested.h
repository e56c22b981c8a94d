/* Making and taking apart lists and structs. */
#pragma once

#include "plan/functions/functions.h"
#include "plan/plan.h"

/* A Boolean that is never null: whether `value` is not. */
const hr_expr *hr_expr_is_given(hr_builder *builder, const hr_expr *value);

const hr_expr *hr_expr_field(hr_builder *builder, const hr_expr *fields, size_t index);

/* The first of the nested values that is not null. */
const hr_expr *hr_coalesce_nested(hr_builder *builder, const hr_expr *const *values, size_t count);

/* The list of the parts of `text` that `spans` lists, as in kernels/functions/spans.h. */
const hr_expr *hr_list_of_spans(hr_builder *builder, const hr_expr *text, const hr_expr *spans);
const hr_expr *hr_starts_of_spans(hr_builder *builder, const hr_expr *spans);

/* If `list` is computed item by item, its item at an `index` that it has, with no list made. Otherwise NULL. */
bool hr_is_computed_by_item(const hr_expr *list);
const hr_expr *hr_computed_item(hr_builder *builder, const hr_expr *list, const hr_expr *index);

/* Whether it is null or an empty list, so that it refers to no column's children. */
static inline bool hr_is_childless(const hr_expr *expr) {
    return expr->kind == HR_EXPR_LITERAL;
}

/* A type that is not valid, with the failure remembered, if it cannot be made. */
hr_type hr_builder_nest(hr_builder *builder, hr_type_id id, const hr_type *children, size_t count);
