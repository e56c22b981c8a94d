#include "exec/cluster/operands.h"

#include "exec/nested/explode.h"
#include "exec/ordered_join/asof.h"
#include "exec/window/node.h"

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

/* Other threads may be reading the data that a writer visits, so nothing is stored in that. */
static void visit_window(hr_operand_visitor *visitor, hr_opaque *node) {
    hr_window_node *data = visitor->array(visitor, node->data, 1, sizeof *data);
    if (!data) return;
    hr_window_node own = *data;
    own.operands.items = (const hr_expr **)visit_exprs(visitor, own.operands.items, own.operands.count);
    own.layout.columns = visitor->array(visitor, own.layout.columns, own.layout.count, sizeof *own.layout.columns);
    own.steps.items = visitor->array(visitor, own.steps.items, own.steps.count, sizeof *own.steps.items);
    own.weights.items = visitor->array(visitor, own.weights.items, own.weights.count, sizeof *own.weights.items);
    own.weights.items = visitor->array(visitor, own.weights.items, own.weights.count, sizeof *own.weights.items);
    if (visitor->is_reader) *data = own;
    node->data = data;
    node->keys[0] = visit_exprs(visitor, node->keys[0], node->key_count);
}

static void visit_asof_join(hr_operand_visitor *visitor, hr_opaque *node) {
    node->data = visitor->array(visitor, node->data, 1, sizeof(hr_asof_search));
    for (size_t side = 0; side < 2; side++)
        node->keys[side] = visit_exprs(visitor, node->keys[side], node->key_count + 1);
}

static void visit_repeat(hr_operand_visitor *visitor, hr_opaque *node) {
    const hr_expr *times = node->data;
    visitor->expr(visitor, &times);
    node->data = times;
}

static void visit_explode(hr_operand_visitor *visitor, hr_opaque *node) {
    hr_explosion *data = visitor->array(visitor, node->data, 1, sizeof *data);
    if (!data) return;
    hr_explosion own = *data;
    own.lists = visit_exprs(visitor, own.lists, own.count);
    own.item_types = visitor->array(visitor, own.item_types, own.count, sizeof *own.item_types);
    if (visitor->is_reader) *data = own;
    node->data = data;
}

static const struct {
    const struct hr_opaque_operator *kind;
    const char *name;
    void (*visit)(hr_operand_visitor *visitor, hr_opaque *node);
} OPERATORS[] = {{&hr_window_operator, "window", visit_window},
                 {&hr_asof_operator, "as-of join", visit_asof_join},
                 {&hr_repeat_operator, "repeat", visit_repeat},
                 {&hr_explode_operator, "explode", visit_explode},
                 {&hr_join_runs_operator, "make lists"}};

enum { OPERATOR_COUNT = sizeof OPERATORS / sizeof *OPERATORS };

size_t hr_operator_number(const hr_plan *plan) {
    size_t number = 0;
    while (number < OPERATOR_COUNT && OPERATORS[number].kind != plan->opaque.kind) number++;
    return number;
}

const struct hr_opaque_operator *hr_numbered_operator(size_t number) {
    return number < OPERATOR_COUNT ? OPERATORS[number].kind : NULL;
}

const char *hr_operator_name(const hr_plan *plan) {
    size_t number = hr_operator_number(plan);
    return number < OPERATOR_COUNT ? OPERATORS[number].name : "an operator";
}

static bool visit_opaque(hr_operand_visitor *visitor, hr_plan *plan) {
    size_t number = hr_operator_number(plan);
    if (number < OPERATOR_COUNT && OPERATORS[number].visit) OPERATORS[number].visit(visitor, &plan->opaque);
    return number < OPERATOR_COUNT;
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
    case HR_PLAN_OPAQUE: return visit_opaque(visitor, plan);
    default: return false;
    }
}
