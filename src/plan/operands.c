#include "plan/operands.h"

#include "plan/window_functions.h"

void *hr_same_array(hr_operand_visitor *visitor, const void *items, size_t count, size_t size) {
    (void)visitor, (void)count, (void)size;
    return (void *)items;
}

static const hr_expr *const *visit_exprs(hr_operand_visitor *visitor, const hr_expr *const *exprs, size_t count) {
    const hr_expr **own = (const hr_expr **)visitor->array(visitor, (const void *)exprs, count, sizeof *exprs);
    for (size_t i = 0; own && i < count; i++) visitor->expr(visitor, &own[i]);
    return own;
}

static const hr_aggregate *visit_aggregates(hr_operand_visitor *visitor, const hr_aggregate *aggregates, size_t count) {
    hr_aggregate *own = visitor->array(visitor, aggregates, count, sizeof *own);
    for (size_t i = 0; own && i < count; i++) {
        visitor->expr(visitor, &own[i].input);
        visitor->expr(visitor, &own[i].filter);
    }
    return own;
}

static const hr_sort_key *visit_sort_keys(hr_operand_visitor *visitor, const hr_sort_key *keys, size_t count) {
    hr_sort_key *own = visitor->array(visitor, keys, count, sizeof *own);
    for (size_t i = 0; own && i < count; i++) visitor->expr(visitor, &own[i].value);
    return own;
}

/* Other threads may be reading what a writer visits, so nothing is stored in that. */
static void visit_windows(hr_operand_visitor *visitor, hr_windows *windows) {
    windows->keys = visit_exprs(visitor, windows->keys, windows->key_count);
    hr_window_order *orders = visitor->array(visitor, windows->orders, windows->order_count, sizeof *orders);
    for (size_t i = 0; orders && i < windows->order_count; i++) {
        const hr_sort_key *keys = visit_sort_keys(visitor, orders[i].keys, orders[i].count);
        if (visitor->is_reader) orders[i].keys = keys;
        visitor->expr(visitor, &orders[i].time);
    }
    hr_window_column *columns = visitor->array(visitor, windows->columns, windows->column_count, sizeof *columns);
    for (size_t i = 0; columns && i < windows->column_count; i++) {
        hr_window_function *function = &columns[i].function;
        for (size_t k = 0; k < HR_WINDOW_INPUTS; k++) visitor->expr(visitor, hr_window_input(function, k));
        if (!function->weights) continue;
        size_t count = (size_t)(function->frame.last - function->frame.first + 1);
        const double *weights = visitor->array(visitor, function->weights, count, sizeof *weights);
        if (visitor->is_reader) function->weights = weights;
    }
    windows->orders = orders;
    windows->columns = columns;
}

bool hr_visit_operands(hr_plan *plan, hr_operand_visitor *visitor) {
    visitor->input = 0;
    switch (plan->kind) {
    case HR_PLAN_ONE_ROW:
    case HR_PLAN_ARGUMENTS:
    case HR_PLAN_SLICE:
    case HR_PLAN_ROW_INDEX:
    case HR_PLAN_JOIN_RUNS:
    case HR_PLAN_CONCAT: return true;
    case HR_PLAN_FILTER: visitor->expr(visitor, &plan->predicate); return true;
    case HR_PLAN_PROJECT: plan->projections = visit_exprs(visitor, plan->projections, plan->column_count); return true;
    case HR_PLAN_SORT: plan->sort.keys = visit_sort_keys(visitor, plan->sort.keys, plan->sort.key_count); return true;
    case HR_PLAN_GROUP_BY:
        plan->group_by.keys = visit_exprs(visitor, plan->group_by.keys, plan->group_by.key_count);
        plan->group_by.aggregates =
            visit_aggregates(visitor, plan->group_by.aggregates, plan->group_by.aggregate_count);
        return true;
    case HR_PLAN_JOIN:
        plan->join.left_keys = visit_exprs(visitor, plan->join.left_keys, plan->join.key_count);
        visitor->input = 1;
        plan->join.right_keys = visit_exprs(visitor, plan->join.right_keys, plan->join.key_count);
        return true;
    case HR_PLAN_WINDOW: visit_windows(visitor, &plan->windows); return true;
    case HR_PLAN_ASOF_JOIN:
        for (; visitor->input < 2; visitor->input++)
            plan->asof.operands[visitor->input] =
                visit_exprs(visitor, plan->asof.operands[visitor->input], plan->asof.search.key_count + 1);
        return true;
    case HR_PLAN_REPEAT: visitor->expr(visitor, &plan->copies); return true;
    case HR_PLAN_APPLY: visitor->expr(visitor, &plan->applied); return true;
    default: return false;
    }
}
