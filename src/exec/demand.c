#include "exec/demand.h"

#include <math.h>

#define NO_COLUMN SIZE_MAX

static bool mark_column(const hr_expr *column, void *needed) {
    ((bool *)needed)[column->column] = true;
    return true;
}

static void mark_expr(hr_query *query, const hr_expr *expr, bool *needed) {
    if (expr && !hr_expr_each_column(&query->walk, &query->graph.arena, expr, mark_column, needed))
        query->graph.failed = true;
}

hr_demand hr_demand_with(hr_query *query, const bool *needed, size_t count, const hr_expr *const *exprs,
                         size_t expr_count) {
    bool *marks = HR_GRAPH_NEW(&query->graph, bool, count);
    for (size_t i = 0; marks && i < count; i++) marks[i] = needed[i];
    for (size_t i = 0; marks && i < expr_count; i++) mark_expr(query, exprs[i], marks);
    return (hr_demand){marks};
}

static void mark_group_by(hr_query *query, const hr_group_by *group_by, const hr_demand *demand, bool *needed) {
    for (size_t i = 0; i < group_by->key_count; i++) mark_expr(query, group_by->keys[i], needed);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!hr_is_needed(demand, group_by->key_count + i)) continue;
        mark_expr(query, group_by->aggregates[i].input, needed);
        mark_expr(query, group_by->aggregates[i].filter, needed);
    }
}

static const hr_expr *const *join_keys(const hr_join *join, size_t side) {
    return side ? join->right_keys : join->left_keys;
}

static void mark_needed(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input, bool *needed) {
    if (plan->kind == HR_PLAN_GROUP_BY) {
        mark_group_by(query, &plan->group_by, demand, needed);
        return;
    }
    if (plan->kind == HR_PLAN_PROJECT) {
        for (size_t i = 0; i < plan->column_count; i++)
            if (hr_is_needed(demand, i)) mark_expr(query, plan->projections[i], needed);
        return;
    }
    size_t first = plan->kind == HR_PLAN_JOIN && input == 1 ? plan->inputs[0]->column_count : 0;
    for (size_t i = 0; i < plan->inputs[input]->column_count && first + i < plan->column_count; i++)
        needed[i] = hr_is_needed(demand, first + i);
    if (plan->kind == HR_PLAN_FILTER) mark_expr(query, plan->predicate, needed);
    for (size_t i = 0; plan->kind == HR_PLAN_SORT && i < plan->sort.key_count; i++)
        mark_expr(query, plan->sort.keys[i].value, needed);
    for (size_t i = 0; plan->kind == HR_PLAN_JOIN && i < plan->join.key_count; i++)
        mark_expr(query, join_keys(&plan->join, input)[i], needed);
}

static bool any_may_fail(const hr_expr *const *exprs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (exprs[i] && exprs[i]->may_fail) return true;
    return false;
}

/* Rows may be dropped below a node unless it counts them, or must raise an error on one. */
static bool lets_rows_drop(const hr_plan *plan) {
    switch (plan->kind) {
    case HR_PLAN_FILTER: return !plan->predicate->may_fail;
    case HR_PLAN_PROJECT: return !any_may_fail(plan->projections, plan->column_count);
    case HR_PLAN_CONCAT: return true;
    case HR_PLAN_JOIN:
        return !any_may_fail(plan->join.left_keys, plan->join.key_count) &&
               !any_may_fail(plan->join.right_keys, plan->join.key_count);
    case HR_PLAN_GROUP_BY:
        for (size_t i = 0; i < plan->group_by.aggregate_count; i++) {
            const hr_aggregate *aggregate = &plan->group_by.aggregates[i];
            if (any_may_fail((const hr_expr *[]){aggregate->input, aggregate->filter}, 2)) return false;
        }
        return !any_may_fail(plan->group_by.keys, plan->group_by.key_count);
    default: return false;
    }
}

static size_t plain_column(const hr_expr *expr) {
    return expr->kind == HR_EXPR_COLUMN ? expr->column : NO_COLUMN;
}

static size_t column_of_join_input(const hr_plan *plan, size_t column, size_t input) {
    const hr_join *join = &plan->join;
    size_t left_count = plan->inputs[0]->column_count, side = column >= left_count;
    /* Dropping a row of a side that is padded with nulls would turn its matches into padded rows. */
    if (join->kind == HR_JOIN_FULL || join->kind == (side ? HR_JOIN_LEFT : HR_JOIN_RIGHT)) return NO_COLUMN;
    if (side) column -= left_count;
    if (side == input) return column;
    for (size_t i = 0; i < join->key_count; i++)
        if (plain_column(join_keys(join, side)[i]) == column) return plain_column(join_keys(join, input)[i]);
    return NO_COLUMN;
}

/* The input's column that equals `column` in every row that matters to a filter on it. */
static size_t column_of_input(const hr_plan *plan, size_t column, size_t input) {
    switch (plan->kind) {
    case HR_PLAN_PROJECT: return plain_column(plan->projections[column]);
    case HR_PLAN_GROUP_BY:
        return column < plan->group_by.key_count ? plain_column(plan->group_by.keys[column]) : NO_COLUMN;
    case HR_PLAN_JOIN: return column_of_join_input(plan, column, input);
    default: return column;
    }
}

static bool moves_to(hr_query *query, const hr_plan *plan, const hr_key_filter *filter, size_t input) {
    const hr_node *node = hr_query_node(query, plan);
    if (!node->combines || node->readers > 1 || !lets_rows_drop(plan)) return false;
    for (size_t i = 0; i < filter->count; i++)
        if (column_of_input(plan, filter->columns[i], input) == NO_COLUMN) return false;
    return true;
}

bool hr_key_filter_moves_down(hr_query *query, const hr_plan *plan, const hr_key_filter *filter) {
    return moves_to(query, plan, filter, 0) || (plan->kind == HR_PLAN_JOIN && moves_to(query, plan, filter, 1));
}

hr_demand hr_input_demand(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input) {
    if (plan->kind == HR_PLAN_OPAQUE) return (hr_demand){0};
    bool *needed = HR_GRAPH_NEW(&query->graph, bool, plan->inputs[input]->column_count);
    if (needed) mark_needed(query, plan, demand, input, needed);
    hr_demand result = {needed};
    const hr_key_filter **last = &result.filters;
    for (const hr_key_filter *filter = demand->filters; filter; filter = filter->next) {
        if (!moves_to(query, plan, filter, input)) continue;
        hr_key_filter *moved = HR_GRAPH_NEW(&query->graph, hr_key_filter, 1);
        size_t *columns = HR_GRAPH_NEW(&query->graph, size_t, filter->count);
        if (!moved || !columns) break;
        for (size_t i = 0; i < filter->count; i++) columns[i] = column_of_input(plan, filter->columns[i], input);
        bool saves_work = filter->saves_work || plan->kind == HR_PLAN_JOIN || plan->kind == HR_PLAN_GROUP_BY;
        *moved = (hr_key_filter){NULL, filter->table, columns, filter->count, filter->share, saves_work};
        *last = moved;
        last = &moved->next;
    }
    return result;
}

/* Filters on one key often say the same thing, so only the strongest is counted. */
double hr_demanded_rows(const hr_query *query, const hr_plan *plan, const hr_demand *demand) {
    double share = 1;
    for (const hr_key_filter *filter = demand->filters; filter; filter = filter->next)
        share = fmin(share, filter->share);
    return hr_query_node(query, plan)->estimate.rows * share;
}
