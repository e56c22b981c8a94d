/* Typed plans. They are immutable, and a node may be the input of several others. */
#pragma once

#include "plan/expr.h"

typedef enum {
    HR_PLAN_PARQUET,
    HR_PLAN_ARROW,
    HR_PLAN_TABLE,
    HR_PLAN_FILTER,
    HR_PLAN_PROJECT,
    HR_PLAN_SLICE,
    HR_PLAN_ROW_INDEX,
    HR_PLAN_CONCAT,
    HR_PLAN_GROUP_BY,
    HR_PLAN_JOIN,
    HR_PLAN_SORT,
    HR_PLAN_OPAQUE
} hr_plan_kind;

/* Groups come in any order. Besides what callers may ask for, a first or last with no input gives that row's position:
 * an Int64 that rises with the input's order. */
typedef struct {
    const hr_expr *const *keys;
    const hr_aggregate *aggregates;
    size_t key_count, aggregate_count;
} hr_group_by;

static inline bool hr_aggregate_picks_a_row(const hr_aggregate *aggregate) {
    return aggregate->kind == HR_AGG_FIRST || aggregate->kind == HR_AGG_LAST;
}

/* An operator that planning does not look into: it needs every column and row of its inputs. */
typedef struct {
    const struct hr_opaque_operator *kind;
    const void *data;
    size_t kept_columns; /* its leading columns hold only values of its first input's */

    /* How its work can be divided. Rows that differ in the keys, which are given for each input, never affect one
     * another, provided that rows of equal keys stay in order. */
    const hr_expr *const *keys[2];
    size_t key_count;
    bool streams_first_input; /* any part of that input can be run alone, against the whole of the other */
} hr_opaque;

struct hr_plan {
    hr_plan_kind kind;
    uint32_t id;    /* unique in its builder, and greater than its inputs' */
    uint32_t depth; /* 1 for a source */
    size_t column_count, input_count;
    const hr_type *types;
    const hr_plan *const *inputs;
    union {
        hr_parquet_scan parquet;
        const struct hr_arrow_columns *arrow;
        hr_table *table;
        const hr_expr *predicate;
        const hr_expr *const *projections;
        struct {
            int64_t offset, length;
        } slice;
        int64_t first_row_number;
        hr_group_by group_by;
        hr_join join;
        struct {
            const hr_sort_key *keys;
            size_t key_count;
        } sort;
        hr_opaque opaque;
    };
};

/* A node with a copy of `inputs` and of `types`, for its maker to finish. NULL if an input is, or on failure. */
hr_plan *hr_plan_new(hr_builder *builder, hr_plan_kind kind, const hr_plan *const *inputs, size_t input_count,
                     const hr_type *types, size_t column_count);

/* A node like `model`, over other inputs with the same types. It borrows the model's own fields. NULL on failure. */
hr_plan *hr_plan_copy(hr_builder *builder, const hr_plan *model, const hr_plan *const *inputs);

/* Exactly that node, which borrows the arrays: nothing is checked, and float keys are canonical. NULL on failure. */
const hr_plan *hr_plan_bare_group_by(hr_builder *builder, const hr_plan *input, const hr_group_by *group_by);

/* True if `expr` is not NULL and reads only columns that `input` has. */
bool hr_plan_accepts(hr_builder *builder, const hr_plan *input, const hr_expr *expr);

/* A copy of expressions that `input` accepts. NULL on failure. */
const hr_expr **hr_plan_copy_exprs(hr_builder *builder, const hr_plan *input, const hr_expr *const *exprs,
                                   size_t count);

/* References to `count` columns of `input`, from `first` on. NULL on failure. */
const hr_expr **hr_plan_columns(hr_builder *builder, const hr_plan *input, size_t first, size_t count);

/* The rows [*first, *first + *count) that a slice takes of `rows`. */
void hr_slice_bounds(int64_t offset, int64_t length, int64_t rows, int64_t *first, int64_t *count);
