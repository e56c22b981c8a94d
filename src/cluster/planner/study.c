/* Which columns of each node are read, and whether its order is. Only those columns move, and only that order is kept.
 */
#include "cluster/planner/planner.h"
#include "exec/demand.h"
#include "exec/join/kinds.h"
#include "exec/lower.h"
#include "plan/operands.h"

static bool picks_by_order(const hr_studied *node) {
    const hr_group_by *group_by = &node->plan->group_by;
    for (size_t i = 0; i < group_by->aggregate_count; i++)
        if (node->needed[group_by->key_count + i] && hr_aggregate_picks_a_row(&group_by->aggregates[i])) return true;
    return false;
}

static bool counts_on_order(const hr_studied *node, size_t input) {
    const hr_plan *plan = node->plan;
    switch (plan->kind) {
    case HR_PLAN_FILTER:
    case HR_PLAN_PROJECT:
    case HR_PLAN_CONCAT:
    case HR_PLAN_REPEAT:
    case HR_PLAN_SORT: return node->order_matters;
    case HR_PLAN_APPLY: {
        const hr_island *island = plan->applied->function.island;
        return node->order_matters || (island && !island->is_row_wise);
    }
    case HR_PLAN_GROUP_BY: return picks_by_order(node);
    case HR_PLAN_JOIN:
        return node->order_matters &&
               (hr_join_tests_only(plan->join.kind) ? input == HR_LEFT : plan->join.order != HR_ORDER_ANY);
    case HR_PLAN_ASOF_JOIN: return node->order_matters || input == 1;
    default: return true;
    }
}

/* Whatever order a shared node has, its readers all see the same one. */
static bool has_order(const hr_planner *planner, const hr_studied *node) {
    const hr_plan *plan = node->plan;
    if (node->readers > 1) return true;
    if (plan->kind == HR_PLAN_GROUP_BY) return false;
    if (plan->kind == HR_PLAN_JOIN && !hr_join_tests_only(plan->join.kind)) return plan->join.order != HR_ORDER_ANY;
    bool inherits = plan->kind == HR_PLAN_FILTER || plan->kind == HR_PLAN_PROJECT || plan->kind == HR_PLAN_JOIN;
    return !inherits || planner->nodes[plan->inputs[0]->id].has_order;
}

static const bool *needed_of(hr_planner *planner, const hr_studied *node, size_t input) {
    return hr_input_demand(&planner->scratch, node->plan, &(hr_demand){node->needed}, input).needed;
}

const bool *hr_needed_of(hr_planner *planner, size_t input) {
    return needed_of(planner, planner->node, input);
}

typedef struct {
    hr_operand_visitor visitor;
    uint32_t *expr_count;
} expr_counter;

static void count_expr(hr_operand_visitor *visitor, const hr_expr **expr) {
    uint32_t *count = ((expr_counter *)visitor)->expr_count;
    if (*expr && (*expr)->id >= *count) *count = (*expr)->id + 1;
}

static void count_exprs(hr_planner *planner, hr_plan plan) {
    expr_counter counter = {{count_expr, hr_same_array}, &planner->expr_count};
    hr_visit_operands(&plan, &counter.visitor);
    for (size_t i = 0; plan.kind == HR_PLAN_PARQUET && i < plan.column_count; i++)
        for (size_t file = 0; plan.parquet.columns[i].kind == HR_PER_FILE && file < plan.parquet.path_count; file++)
            count_expr(&counter.visitor, (const hr_expr **)&plan.parquet.columns[i].values[file]);
}

static hr_studied *visit(hr_planner *planner, const hr_plan *plan) {
    hr_studied *node = &planner->nodes[plan->id];
    if (!node->plan)
        *node = (hr_studied){plan, .needed = HR_GRAPH_NEW(&planner->scratch.graph, bool, plan->column_count)};
    return node->needed ? node : NULL;
}

static void ask_for(hr_studied *node, const bool *needed, bool order) {
    for (size_t i = 0; i < node->plan->column_count; i++) node->needed[i] |= !needed || needed[i];
    node->order_matters |= order;
}

hr_status hr_study_plan(hr_planner *planner, hr_error *err) {
    size_t count = planner->root->id + 1;
    planner->nodes = HR_GRAPH_NEW(&planner->scratch.graph, hr_studied, count);
    if (!planner->nodes || !visit(planner, planner->root)) return hr_no_memory(err);
    ask_for(&planner->nodes[planner->root->id], NULL, true);
    for (size_t id = count; id-- > 0;) {
        const hr_studied *node = &planner->nodes[id];
        for (size_t i = 0; node->plan && i < node->plan->input_count; i++) {
            hr_studied *input = visit(planner, node->plan->inputs[i]);
            if (!input) return hr_no_memory(err);
            input->readers++;
            input->reader = node->plan;
            ask_for(input, needed_of(planner, node, i), counts_on_order(node, i));
        }
    }
    for (size_t id = 0; id < count; id++) {
        if (!planner->nodes[id].plan) continue;
        planner->nodes[id].has_order = has_order(planner, &planner->nodes[id]);
        count_exprs(planner, *planner->nodes[id].plan);
    }
    return hr_query_status(&planner->scratch, err);
}

int64_t hr_rows_wanted(const hr_planner *planner) {
    const hr_studied *node = planner->node;
    while (node->readers == 1 && node->reader->kind == HR_PLAN_PROJECT) node = &planner->nodes[node->reader->id];
    if (node->readers != 1 || node->reader->kind != HR_PLAN_SLICE) return HR_ALL_ROWS;
    int64_t offset = node->reader->slice.offset, length = node->reader->slice.length;
    return offset < 0 || length > HR_ALL_ROWS - offset ? HR_ALL_ROWS : offset + length;
}
