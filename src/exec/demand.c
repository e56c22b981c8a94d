#include "exec/demand.h"

#include "base/numbers.h"
#include "plan/window_functions.h"

#include <math.h>
#include <string.h>

#define NO_COLUMN SIZE_MAX

enum { MOST_CONDITIONS = 16 };

typedef struct {
    hr_query *query;
    hr_expr_visitor visit;
    void *data;
} visitor;

static void visit_expr(const visitor *self, const hr_expr *expr) {
    hr_query *query = self->query;
    if (expr && !hr_expr_each_part(&query->walk, &query->graph.arena, expr, self->visit, self->data))
        query->graph.failed = true;
}

static void visit_exprs(const visitor *self, const hr_expr *const *exprs, size_t count) {
    for (size_t i = 0; i < count; i++) visit_expr(self, exprs[i]);
}

static void visit_sort_keys(const visitor *self, const hr_sort_key *keys, size_t count) {
    for (size_t i = 0; i < count; i++) visit_expr(self, keys[i].value);
}

static void visit_windows(const visitor *self, const hr_plan *plan, const hr_demand *demand) {
    const hr_windows *windows = &plan->windows;
    bool runs = false;
    for (size_t i = 0; i < windows->column_count; i++) {
        if (!hr_is_needed(demand, plan->inputs[0]->column_count + i)) continue;
        hr_window_function function = windows->columns[i].function;
        const hr_window_order *order = &windows->orders[windows->columns[i].order];
        for (size_t k = 0; k < HR_WINDOW_INPUTS; k++) visit_expr(self, *hr_window_input(&function, k));
        visit_sort_keys(self, order->keys, order->count);
        runs = true;
    }
    for (size_t i = 0; i < windows->order_count; i++) {
        if (!windows->orders[i].is_required) continue;
        visit_sort_keys(self, windows->orders[i].keys, windows->orders[i].count);
        runs = true;
    }
    if (runs) visit_exprs(self, windows->keys, windows->key_count);
}

static void visit_group_by(const visitor *self, const hr_group_by *group_by, const hr_demand *demand) {
    visit_exprs(self, group_by->keys, group_by->key_count);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!hr_is_needed(demand, group_by->key_count + i)) continue;
        visit_expr(self, group_by->aggregates[i].input);
        visit_expr(self, group_by->aggregates[i].filter);
    }
}

static const hr_expr *const *join_keys(const hr_join *join, size_t side) {
    return side ? join->right_keys : join->left_keys;
}

void hr_visit_expressions(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input,
                          hr_expr_visitor visit, void *data) {
    const visitor *self = &(visitor){query, visit, data};
    switch (plan->kind) {
    case HR_PLAN_GROUP_BY: visit_group_by(self, &plan->group_by, demand); break;
    case HR_PLAN_PROJECT:
        for (size_t i = 0; i < plan->column_count; i++)
            if (hr_is_needed(demand, i)) visit_expr(self, plan->projections[i]);
        break;
    case HR_PLAN_FILTER: visit_expr(self, plan->predicate); break;
    case HR_PLAN_SORT: visit_sort_keys(self, plan->sort.keys, plan->sort.key_count); break;
    case HR_PLAN_JOIN: visit_exprs(self, join_keys(&plan->join, input), plan->join.key_count); break;
    case HR_PLAN_WINDOW: visit_windows(self, plan, demand); break;
    case HR_PLAN_ASOF_JOIN: visit_exprs(self, plan->asof.operands[input], plan->asof.search.key_count + 1); break;
    case HR_PLAN_REPEAT: visit_expr(self, plan->copies); break;
    case HR_PLAN_APPLY:
        if (hr_is_needed(demand, plan->column_count - 1)) visit_expr(self, plan->applied);
        break;
    case HR_PLAN_KEY_HASH: visit_exprs(self, plan->hashed.keys, plan->hashed.key_count); break;
    default: break;
    }
}

static bool mark_column(const hr_expr *part, void *needed) {
    if (part->kind == HR_EXPR_COLUMN) ((bool *)needed)[part->column] = true;
    return true;
}

void hr_mark_needed(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input, bool *needed) {
    bool passes_columns = plan->kind != HR_PLAN_GROUP_BY && plan->kind != HR_PLAN_PROJECT;
    size_t first = plan->kind != HR_PLAN_CONCAT && input == 1 ? plan->inputs[0]->column_count : 0;
    for (size_t i = 0; passes_columns && i < plan->inputs[input]->column_count && first + i < plan->column_count; i++)
        needed[i] |= hr_is_needed(demand, first + i) || plan->kind == HR_PLAN_JOIN_RUNS;
    hr_visit_expressions(query, plan, demand, input, mark_column, needed);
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
