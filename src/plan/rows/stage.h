/* Lowering a chain of rows. A stage is a plan that has the rows of one level, and what has been computed on it so far.
 */
#pragma once

#include "plan/rows/rows.h"

typedef struct hr_rows_stage {
    hr_builder *builder;
    const hr_plan *plan;
    const hr_rows *level;
    const struct hr_rows_stage *earlier; /* as it was before the latest step */
    hr_id_map known;                     /* by hr_expr_identity: a row-wise expression on the plan */
    bool is_grouped;                     /* the first plan's columns are gone */
} hr_rows_stage;

/* The expressions that will be asked for, on a stage or a later one. */
typedef struct hr_needs {
    const hr_expr *const *exprs;
    size_t count;
    const struct hr_needs *more;
    bool only_inside; /* not these, but what they read */
} hr_needs;

/* Takes the steps to `rows`, and computes the needs on the way, each at its own level. */
void hr_stage_advance(hr_rows_stage *stage, const hr_rows *rows, const hr_needs *needs);

/* A stage of its own, from this one or an earlier one, that has advanced to `rows`. */
hr_rows_stage hr_stage_fork(const hr_rows_stage *stage, const hr_rows *rows, const hr_needs *needs);

/* Computes the needs that belong to the stage's level. */
void hr_stage_attach(hr_rows_stage *stage, const hr_needs *needs);

/* The outermost needs that the stage's level must compute. With `groups`, the aggregates that those rows give. */
hr_exprs hr_stage_pending(const hr_rows_stage *stage, const hr_needs *needs, const hr_rows *groups);

/* Row-wise expressions on the stage's plan. A NULL gives NULL. */
const hr_expr *hr_stage_value(hr_rows_stage *stage, const hr_expr *expr);
const hr_expr **hr_stage_values(hr_rows_stage *stage, const hr_expr *const *exprs, size_t count);
const hr_sort_key *hr_stage_sort_keys(hr_rows_stage *stage, const hr_sort_key *keys, size_t count);

static inline void hr_stage_learn(hr_rows_stage *stage, const hr_expr *expr, const hr_expr *value) {
    hr_id_map_put(stage->builder, &stage->known, hr_expr_identity(expr), value);
}

/* Takes off the list the expressions that are `alike` its first. */
hr_exprs hr_take_alike(hr_builder *builder, hr_exprs *list, bool (*alike)(const hr_expr *, const hr_expr *));

/* Aggregates of the same rows, as a plan with a row for each group that has any: its keys, and then the aggregates. */
const hr_plan *hr_stage_group(const hr_rows_stage *stage, const hr_rows *rows, hr_exprs aggregates, bool ordered);

/* Joins such a plan to the stage, and learns the aggregates. */
void hr_stage_join_groups(hr_rows_stage *stage, const hr_rows *rows, hr_exprs aggregates, const hr_plan *table);

bool hr_read_same_rows(const hr_expr *a, const hr_expr *b);
