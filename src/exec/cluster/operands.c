#include "exec/cluster/operands.h"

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

bool hr_visit_operands(hr_plan *plan, hr_operand_visitor *visitor) {
    switch (plan->kind) {
    case HR_PLAN_SLICE:
    case HR_PLAN_ROW_INDEX:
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
        plan->join.right_keys = visit_exprs(visitor, plan->join.right_keys, plan->join.key_count);
        return true;
    default: return false;
    }
}
