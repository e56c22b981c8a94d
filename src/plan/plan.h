/* Typed plans. They are immutable, and a node may be the input of several others. */
#pragma once

#include "plan/aggregates.h"

typedef enum {
    HR_PLAN_PARQUET,
    HR_PLAN_TABLE,
    HR_PLAN_SOURCE,
    HR_PLAN_ONE_ROW,   /* with no columns */
    HR_PLAN_ARGUMENTS, /* where the plan of an applied call starts */
    HR_PLAN_FILTER,
    HR_PLAN_PROJECT,
    HR_PLAN_SLICE,
    HR_PLAN_ROW_INDEX,
    HR_PLAN_CONCAT,
    HR_PLAN_GROUP_BY,
    HR_PLAN_JOIN,
    HR_PLAN_SORT,
    HR_PLAN_WINDOW,
    HR_PLAN_ASOF_JOIN,
    HR_PLAN_REPEAT,
    HR_PLAN_APPLY,     /* appends the result of one call that has an application */
    HR_PLAN_JOIN_RUNS, /* each column's type says whether it joins texts or makes a list */
    HR_PLAN_KEY_HASH   /* appends the hash by which rows are partitioned */
} hr_plan_kind;

/* Groups come in any order. Besides what callers may ask for, a first or last with no input gives that row's position:
 * an Int64 that rises with the input's order. */
typedef struct {
    const hr_expr *const *keys;
    const hr_aggregate *aggregates;
    size_t key_count, aggregate_count;
} hr_group_by;

typedef struct {
    const hr_sort_key *keys;
    size_t count;
    bool is_required;    /* rows that do not come in this order are HR_UNSUPPORTED */
    const hr_expr *time; /* its one key as a word, if a range is searched in it */
} hr_window_order;

typedef struct {
    hr_window_function function; /* of words */
    size_t order;
} hr_window_column;

/* The columns that a node appends, all over one partitioning. */
typedef struct {
    const hr_expr *const *keys;
    size_t key_count;
    const hr_window_order *orders;
    size_t order_count;
    const hr_window_column *columns;
    size_t column_count;
} hr_windows;

typedef struct {
    size_t key_count;
    bool forward, strict;
} hr_asof_search;

typedef struct {
    const hr_expr *const *operands[2]; /* each side's keys, followed by the value that is searched */
    hr_asof_search search;
} hr_asof;

/* Rows that a higher layer supplies. */
typedef struct {
    const struct hr_source_kind *kind;
    const void *data;
    const char *description; /* such as "read a frame" */
    void *shared_name;       /* NULL unless each lane of a cluster has a share of it */
    int64_t shared_rows;     /* an estimate, for all the shares */
} hr_plan_source;

struct hr_plan {
    hr_plan_kind kind;
    uint32_t id;     /* unique in its builder, and greater than its inputs' */
    uint32_t depth;  /* 1 for a source */
    bool has_source; /* a node under it has rows of its own, or applies a plan that does */
    size_t column_count, input_count;
    const hr_type *types;
    const hr_plan *const *inputs;
    const char *const *names; /* optional, as each of them is */
    union {
        hr_parquet_scan parquet;
        hr_plan_source source;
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
        hr_windows windows;
        hr_asof asof;
        const hr_expr *copies;
        const hr_expr *applied;
        size_t run_keys;
        struct {
            const hr_expr *const *keys;
            size_t key_count;
        } hashed;
    };
};

/* A node with a copy of `inputs` and of `types`, for its maker to finish. NULL if an input is, or on failure. */
hr_plan *hr_plan_new(hr_builder *builder, hr_plan_kind kind, const hr_plan *const *inputs, size_t input_count,
                     const hr_type *types, size_t column_count);

/* Likewise, with the first input's columns and then the `added` ones. */
hr_plan *hr_plan_appending(hr_builder *builder, hr_plan_kind kind, const hr_plan *const *inputs, size_t input_count,
                           const hr_type *added, size_t count);

/* A plan with the same columns as the node, in which no key is nested and every applied call has a node of its own. */
const hr_plan *hr_plan_finish(hr_builder *builder, const hr_plan *node);

/* Whether the node applies what only this process has: an island, or a plan that has a source. */
static inline bool hr_applies_local_call(const hr_plan *plan) {
    const hr_function *function = plan->kind == HR_PLAN_APPLY ? &plan->applied->function : NULL;
    return function && (function->island || (function->items && function->items->has_source));
}

const hr_plan *hr_plan_of_source(hr_builder *builder, hr_plan_source source, const hr_type *types, size_t count);

/* How many of its leading columns are its first input's. */
size_t hr_plan_kept_columns(const hr_plan *plan);

/* `plan` with one more column. */
const hr_plan *hr_plan_append(hr_builder *builder, const hr_plan *plan, const hr_expr *column);

/* Like hr_plan_join_runs, but a column makes lists if `types` says so. Nothing is checked. */
const hr_plan *hr_plan_runs(hr_builder *builder, const hr_plan *input, size_t key_count, const hr_type *types);

/* Appends to each row the one row of `table` whose first columns equal its `keys`, or nulls. */
const hr_plan *hr_plan_look_up(hr_builder *builder, const hr_plan *input, const hr_plan *table,
                               const hr_expr *const *keys, size_t count);

/* A node like `model`, over other inputs with the same types. It borrows the model's own fields. NULL on failure. */
hr_plan *hr_plan_copy(hr_builder *builder, const hr_plan *model, const hr_plan *const *inputs);

/* Exactly that node, which borrows the arrays: nothing is checked, and float keys are canonical. NULL on failure. */
const hr_plan *hr_plan_bare_group_by(hr_builder *builder, const hr_plan *input, const hr_group_by *group_by);

/* True if `expr` is not NULL and reads only columns that `input` has. */
bool hr_plan_accepts(hr_builder *builder, const hr_plan *input, const hr_expr *expr);

/* A copy of expressions that `input` accepts. NULL on failure. */
const hr_expr **hr_plan_copy_exprs(hr_builder *builder, const hr_plan *input, const hr_expr *const *exprs,
                                   size_t count);

const hr_sort_key *hr_plan_copy_sort_keys(hr_builder *builder, const hr_plan *input, const hr_sort_key *keys,
                                          size_t count);

static inline const hr_expr *hr_last_column(hr_builder *builder, const hr_plan *plan) {
    return hr_expr_column(builder, plan, hr_plan_column_count(plan) - 1);
}

/* References to `count` columns of `input`, from `first` on. NULL on failure. */
const hr_expr **hr_plan_columns(hr_builder *builder, const hr_plan *input, size_t first, size_t count);

/* The rows [*first, *first + *count) that a slice takes of `rows`. */
void hr_slice_bounds(int64_t offset, int64_t length, int64_t rows, int64_t *first, int64_t *count);
