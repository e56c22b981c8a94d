/* What the nodes above ask of a node: which of its columns they read, and which of its rows they would drop anyway. */
#pragma once

#include "exec/query.h"

/* Rows that a later node will drop: those whose `columns` are no key of a join's table, or fail a filter's condition.
 * Dropping them sooner is optional. */
typedef struct hr_early_filter {
    const struct hr_early_filter *next;
    struct hr_join_table *table;
    const size_t *columns;
    size_t count;
    double share;             /* an estimate of the rows that pass */
    bool saves_work;          /* it has moved below a costly node */
    const hr_expr *condition; /* if there is no table */
    const size_t *origins;    /* the condition's own numbers for the columns */
} hr_early_filter;

typedef struct {
    const bool *needed; /* by column; NULL for all */
    const hr_early_filter *filters;
} hr_demand;

static inline bool hr_is_needed(const hr_demand *demand, size_t column) {
    return !demand->needed || demand->needed[column];
}

/* Visits the parts of the expressions that `plan` computes on one input to meet `demand`. */
void hr_visit_expressions(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input,
                          hr_expr_visitor visit, void *data);

/* Adds to `needed` the columns of one input that `plan` reads to meet `demand`. */
void hr_mark_needed(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input, bool *needed);

/* What `plan` must ask of one input to meet `demand`. Check the query's status afterwards. */
hr_demand hr_input_demand(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input);

/* Offers the conditions of a filter node to the nodes under it. */
void hr_offer_conditions(hr_query *query, const hr_plan *filter, hr_demand *of_input);

/* Whether hr_input_demand passes `filter` down, so that `plan` need not apply it. */
bool hr_early_filter_moves_down(hr_query *query, const hr_plan *plan, const hr_early_filter *filter);

/* An estimate of the rows that `plan` gives under `demand`. */
double hr_demanded_rows(const hr_query *query, const hr_plan *plan, const hr_demand *demand);
