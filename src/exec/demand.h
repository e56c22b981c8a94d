/* What the nodes above ask of a node: which of its columns they read, and which of its rows they would drop anyway. */
#pragma once

#include "exec/query.h"

/* Rows whose `columns` are no key of a join's table will be dropped by that join. Dropping them sooner is optional. */
typedef struct hr_key_filter {
    const struct hr_key_filter *next;
    struct hr_join_table *table;
    const size_t *columns;
    size_t count;
    double share;    /* an estimate of the rows that pass */
    bool saves_work; /* it has moved below another join or a group-by */
} hr_key_filter;

typedef struct {
    const bool *needed; /* by column; NULL for all */
    const hr_key_filter *filters;
} hr_demand;

static inline bool hr_is_needed(const hr_demand *demand, size_t column) {
    return !demand->needed || demand->needed[column];
}

/* What `plan` must ask of one input to meet `demand`. Check the query's status afterwards. */
hr_demand hr_input_demand(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input);

/* For an opaque node: the `needed` ones of its input's `count` columns, and those that `exprs` read. */
hr_demand hr_demand_with(hr_query *query, const bool *needed, size_t count, const hr_expr *const *exprs,
                         size_t expr_count);

/* Whether hr_input_demand passes `filter` down, so that `plan` need not apply it. */
bool hr_key_filter_moves_down(hr_query *query, const hr_plan *plan, const hr_key_filter *filter);

/* An estimate of the rows that `plan` gives under `demand`. */
double hr_demanded_rows(const hr_query *query, const hr_plan *plan, const hr_demand *demand);
