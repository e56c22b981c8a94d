#include "exec/demand.h"

#include "base/numbers.h"
#include "plan/window_functions.h"

#include <math.h>
#include <string.h>

#define NO_COLUMN SIZE_MAX

enum { MOST_CONDITIONS = 16 };

static bool mark_column(const hr_expr *column, void *needed) {
    ((bool *)needed)[column->column] = true;
    return true;
}

static void mark_expr(hr_query *query, const hr_expr *expr, bool *needed) {
    if (expr && !hr_expr_each_column(&query->walk, &query->graph.arena, expr, mark_column, needed))
        query->graph.failed = true;
}

static void mark_exprs(hr_query *query, const hr_expr *const *exprs, size_t count, bool *needed) {
    for (size_t i = 0; i < count; i++) mark_expr(query, exprs[i], needed);
}

static void mark_sort_keys(hr_query *query, const hr_sort_key *keys, size_t count, bool *needed) {
    for (size_t i = 0; i < count; i++) mark_expr(query, keys[i].value, needed);
}

static void mark_windows(hr_query *query, const hr_plan *plan, const hr_demand *demand, bool *needed) {
    const hr_windows *windows = &plan->windows;
    bool runs = false;
    for (size_t i = 0; i < windows->column_count; i++) {
        if (!hr_is_needed(demand, plan->inputs[0]->column_count + i)) continue;
        hr_window_function function = windows->columns[i].function;
        const hr_window_order *order = &windows->orders[windows->columns[i].order];
        for (size_t k = 0; k < HR_WINDOW_INPUTS; k++) mark_expr(query, *hr_window_input(&function, k), needed);
        mark_sort_keys(query, order->keys, order->count, needed);
        runs = true;
    }
    for (size_t i = 0; i < windows->order_count; i++) {
        if (!windows->orders[i].is_required) continue;
        mark_sort_keys(query, windows->orders[i].keys, windows->orders[i].count, needed);
        runs = true;
    }
    if (runs) mark_exprs(query, windows->keys, windows->key_count, needed);
}

static void mark_group_by(hr_query *query, const hr_group_by *group_by, const hr_demand *demand, bool *needed) {
    mark_exprs(query, group_by->keys, group_by->key_count, needed);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!hr_is_needed(demand, group_by->key_count + i)) continue;
        mark_expr(query, group_by->aggregates[i].input, needed);
        mark_expr(query, group_by->aggregates[i].filter, needed);
    }
}

static const hr_expr *const *join_keys(const hr_join *join, size_t side) {
    return side ? join->right_keys : join->left_keys;
}

void hr_mark_needed(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input, bool *needed) {
    if (plan->kind == HR_PLAN_GROUP_BY) {
        mark_group_by(query, &plan->group_by, demand, needed);
        return;
    }
    if (plan->kind == HR_PLAN_PROJECT) {
        for (size_t i = 0; i < plan->column_count; i++)
            if (hr_is_needed(demand, i)) mark_expr(query, plan->projections[i], needed);
        return;
    }
    size_t first = plan->kind != HR_PLAN_CONCAT && input == 1 ? plan->inputs[0]->column_count : 0;
    for (size_t i = 0; i < plan->inputs[input]->column_count && first + i < plan->column_count; i++)
        needed[i] |= hr_is_needed(demand, first + i) || plan->kind == HR_PLAN_JOIN_RUNS;
    switch (plan->kind) {
    case HR_PLAN_FILTER: mark_expr(query, plan->predicate, needed); break;
    case HR_PLAN_SORT: mark_sort_keys(query, plan->sort.keys, plan->sort.key_count, needed); break;
    case HR_PLAN_JOIN: mark_exprs(query, join_keys(&plan->join, input), plan->join.key_count, needed); break;
    case HR_PLAN_WINDOW: mark_windows(query, plan, demand, needed); break;
    case HR_PLAN_ASOF_JOIN:
        mark_exprs(query, plan->asof.operands[input], plan->asof.search.key_count + 1, needed);
        break;
    case HR_PLAN_REPEAT: mark_expr(query, plan->copies, needed); break;
    case HR_PLAN_APPLY:
        if (hr_is_needed(demand, plan->column_count - 1)) mark_expr(query, plan->applied, needed);
        break;
    case HR_PLAN_KEY_HASH: mark_exprs(query, plan->hashed.keys, plan->hashed.key_count, needed); break;
    default: break;
    }
}

static bool any_may_fail(const hr_expr *const *exprs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (exprs[i] && exprs[i]->may_fail) return true;
    return false;
}

static bool windows_may_fail(const hr_windows *windows) {
    bool may = any_may_fail(windows->keys, windows->key_count);
    for (size_t i = 0; i < windows->order_count; i++) {
        may |= windows->orders[i].is_required;
        for (size_t key = 0; key < windows->orders[i].count; key++) may |= windows->orders[i].keys[key].value->may_fail;
    }
    for (size_t i = 0; i < windows->column_count; i++) {
        hr_window_function function = windows->columns[i].function;
        for (size_t k = 0; k < HR_WINDOW_INPUTS; k++) may |= any_may_fail(hr_window_input(&function, k), 1);
    }
    return may;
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
    case HR_PLAN_WINDOW: return !windows_may_fail(&plan->windows);
    case HR_PLAN_ASOF_JOIN:
        return !any_may_fail(plan->asof.operands[0], plan->asof.search.key_count + 1) &&
               !any_may_fail(plan->asof.operands[1], plan->asof.search.key_count + 1);
    case HR_PLAN_REPEAT: return !plan->copies->args[0]->may_fail;
    case HR_PLAN_APPLY: return !plan->applied->may_fail;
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

/* Which of the keys it is; `count` for none. A condition can tell apart floats that are one key. */
static size_t key_at(const hr_expr *const *keys, size_t count, size_t column) {
    size_t key = 0;
    while (key < count && (plain_column(keys[key]) != column || hr_type_is_float(keys[key]->type))) key++;
    return key;
}

static size_t column_of_asof_input(const hr_plan *plan, size_t column, size_t input) {
    if (column >= plan->inputs[0]->column_count) return NO_COLUMN;
    size_t count = plan->asof.search.key_count, key = key_at(plan->asof.operands[0], count, column);
    return input == 0 ? column : key < count ? plain_column(plan->asof.operands[1][key]) : NO_COLUMN;
}

/* The input's column that equals `column` in every row that matters to a filter on it. */
static size_t column_of_input(const hr_plan *plan, size_t column, size_t input) {
    switch (plan->kind) {
    case HR_PLAN_PROJECT: return plain_column(plan->projections[column]);
    case HR_PLAN_GROUP_BY:
        return column < plan->group_by.key_count ? plain_column(plan->group_by.keys[column]) : NO_COLUMN;
    case HR_PLAN_JOIN: return column_of_join_input(plan, column, input);
    case HR_PLAN_WINDOW: /* only whole partitions may go */
        return key_at(plan->windows.keys, plan->windows.key_count, column) < plan->windows.key_count ? column
                                                                                                     : NO_COLUMN;
    case HR_PLAN_ASOF_JOIN: return column_of_asof_input(plan, column, input);
    default: return column < plan->inputs[input]->column_count ? column : NO_COLUMN;
    }
}

static bool moves_to(hr_query *query, const hr_plan *plan, const hr_early_filter *filter, size_t input) {
    const hr_node *node = hr_query_node(query, plan);
    bool combines = plan->kind == HR_PLAN_JOIN || plan->kind == HR_PLAN_GROUP_BY;
    if (!node->has_costly || node->readers > 1 || (filter->condition && combines) || !lets_rows_drop(plan))
        return false;
    for (size_t i = 0; i < filter->count; i++)
        if (column_of_input(plan, filter->columns[i], input) == NO_COLUMN) return false;
    return true;
}

bool hr_early_filter_moves_down(hr_query *query, const hr_plan *plan, const hr_early_filter *filter) {
    return moves_to(query, plan, filter, 0) || (plan->kind == HR_PLAN_JOIN && moves_to(query, plan, filter, 1));
}

hr_demand hr_input_demand(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input) {
    bool *needed = HR_GRAPH_NEW(&query->graph, bool, plan->inputs[input]->column_count);
    if (needed) hr_mark_needed(query, plan, demand, input, needed);
    hr_demand result = {needed};
    const hr_early_filter **last = &result.filters;
    for (const hr_early_filter *filter = demand->filters; filter; filter = filter->next) {
        if (!moves_to(query, plan, filter, input)) continue;
        hr_early_filter *moved = HR_GRAPH_NEW(&query->graph, hr_early_filter, 1);
        size_t *columns = HR_GRAPH_NEW(&query->graph, size_t, filter->count);
        if (!moved || !columns) break;
        for (size_t i = 0; i < filter->count; i++) columns[i] = column_of_input(plan, filter->columns[i], input);
        *moved = *filter;
        moved->next = NULL;
        moved->columns = columns;
        moved->saves_work |= hr_is_costly(plan);
        *last = moved;
        last = &moved->next;
    }
    return result;
}

typedef struct {
    hr_graph *graph;
    HR_LIST(size_t) columns;
} column_lister;

static bool list_column(const hr_expr *column, void *data) {
    column_lister *lister = data;
    HR_GRAPH_PUSH(lister->graph, lister->columns, column->column);
    return true;
}

static void offer_condition(hr_query *query, const hr_expr *condition, size_t *budget, hr_demand *demand) {
    if (*budget == 0) return;
    --*budget;
    if (condition->kind == HR_EXPR_CALL && strcmp(condition->function.name, "and") == 0) {
        for (size_t i = 0; i < condition->arg_count; i++) offer_condition(query, condition->args[i], budget, demand);
        return;
    }
    column_lister lister = {&query->graph};
    hr_early_filter *filter = HR_GRAPH_NEW(&query->graph, hr_early_filter, 1);
    if (!hr_expr_each_column(&query->walk, &query->graph.arena, condition, list_column, &lister))
        query->graph.failed = true;
    if (query->graph.failed || lister.columns.count == 0) return;
    *filter = (hr_early_filter){demand->filters, NULL,      lister.columns.items, lister.columns.count, 1,
                                false,           condition, lister.columns.items};
    demand->filters = filter;
}

void hr_offer_conditions(hr_query *query, const hr_plan *filter, hr_demand *of_input) {
    size_t budget = MOST_CONDITIONS;
    if (hr_query_uses(query, HR_PASS_EARLY_FILTERS) && hr_query_node(query, filter)->has_costly &&
        !filter->predicate->may_fail)
        offer_condition(query, filter->predicate, &budget, of_input);
}

/* Filters on one key often say the same thing, so only the strongest is counted. */
double hr_demanded_rows(const hr_query *query, const hr_plan *plan, const hr_demand *demand) {
    double share = 1;
    for (const hr_early_filter *filter = demand->filters; filter; filter = filter->next)
        share = fmin(share, filter->share);
    return hr_query_node(query, plan)->estimate.rows * share;
}
