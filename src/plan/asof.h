/* As-of joins that look one way. Nearest matches, tolerances and range joins are plans made of these. */
#pragma once

#include "plan/plan.h"

/* Each side's `operands` are its keys, followed by the value that is searched. They must outlive the builder's plan. */
const hr_plan *hr_plan_asof_search(hr_builder *builder, const hr_plan *const sides[2],
                                   const hr_expr *const *const operands[2], hr_asof_search search);

/* A side's keys and then `on`, checked and copied. NULL on failure. */
const hr_expr **hr_asof_operands(hr_builder *builder, const hr_plan *side, const hr_expr *const *keys, size_t key_count,
                                 const hr_expr *on);

/* The same join for a right side of any size, made of a window and a hash join. Each side's columns end with its value
 * and its keys, which the result leaves out, and which hold no null on the right. */
const hr_plan *hr_plan_asof_merge(hr_builder *builder, const hr_plan *left, const hr_plan *right,
                                  hr_asof_search search);
