/* Follows each nested value forward from its scan. A value's *origin* is its mark among those of its scan column's
 * parts, or NULL if it comes from anywhere else. */
#include "exec/nested/fields.h"

#include "plan/operands.h"

#include <string.h>

typedef bool *origin;

typedef struct {
    uint32_t round;
    origin found;
} memo;

typedef struct {
    hr_query *query;
    HR_LIST(memo) known; /* by expression id */
    uint32_t rounds;
} tracer;

/* The operands of one node. */
typedef struct {
    hr_operand_visitor visitor;
    tracer *shared;
    origin *const *inputs;
    uint32_t rounds[2];
} node_tracer;

static bool has_struct(hr_type type) {
    while (type.id == HR_LIST_TYPE) type = hr_type_child(type, 0);
    return type.id == HR_STRUCT_TYPE;
}

bool hr_scans_structs(const hr_plan *plan) {
    bool does = false;
    for (size_t i = 0; plan->kind == HR_PLAN_PARQUET && i < plan->column_count; i++) does |= has_struct(plan->types[i]);
    return does;
}

/* For a value that goes where it can no longer be followed. */
static void use_whole(origin marks, hr_type type) {
    if (marks) memset(marks, true, hr_type_parts(type));
}

static origin use_child(origin marks, hr_type type, size_t child) {
    if (!marks) return NULL;
    marks++;
    for (size_t i = 0; i < child; i++) marks += hr_type_parts(hr_type_child(type, i));
    *marks = true;
    return marks;
}

static origin *trace_node(tracer *self, const hr_plan *plan, origin *const *inputs, const bool *needed);

/* `traced` is by plan id. */
static origin *trace_items(tracer *self, const hr_plan *plan, origin *arguments, origin **traced) {
    if (plan->kind == HR_PLAN_ARGUMENTS || traced[plan->id]) return traced[plan->id] ? traced[plan->id] : arguments;
    origin **inputs = HR_GRAPH_NEW(&self->query->graph, origin *, plan->input_count);
    for (size_t i = 0; inputs && i < plan->input_count; i++)
        inputs[i] = trace_items(self, plan->inputs[i], arguments, traced);
    return traced[plan->id] = self->query->graph.failed ? NULL : trace_node(self, plan, inputs, NULL);
}

static origin trace_expr(node_tracer *self, const hr_expr *expr);

static void trace_application(node_tracer *self, const hr_expr *call) {
    const hr_plan *items = call->function.items;
    origin *arguments = HR_GRAPH_NEW(&self->shared->query->graph, origin, 1 + call->arg_count);
    bool has_origin = false;
    for (size_t i = 0; arguments && i < call->arg_count; i++) {
        has_origin |= (arguments[1 + i] = trace_expr(self, call->args[i])) != NULL;
        if (!items) use_whole(arguments[1 + i], call->args[i]->type);
    }
    origin **traced = items && has_origin ? HR_GRAPH_NEW(&self->shared->query->graph, origin *, items->id + 1) : NULL;
    const origin *results = traced ? trace_items(self->shared, items, arguments, traced) : NULL;
    if (results) use_whole(results[1], items->types[1]);
}

static origin trace_expr(node_tracer *self, const hr_expr *expr) {
    tracer *shared = self->shared;
    size_t input = self->visitor.input;
    if (expr->kind == HR_EXPR_COLUMN) return self->inputs[input][expr->column];
    while (shared->known.count <= expr->id && !shared->query->graph.failed)
        HR_GRAPH_PUSH(&shared->query->graph, shared->known, (memo){0});
    if (shared->query->graph.failed) return NULL;
    if (shared->known.items[expr->id].round == self->rounds[input]) return shared->known.items[expr->id].found;
    origin found = NULL;
    for (size_t i = 0; i < expr->arg_count; i++) {
        origin given = trace_expr(self, expr->args[i]);
        if (i == 0 && expr->kind == HR_EXPR_CALL && expr->function.loads_child)
            found = use_child(given, expr->args[0]->type, (size_t)expr->function.fixed[0]);
        else if (!found && hr_type_equal(expr->args[i]->type, expr->type))
            found = given;
    }
    shared->known.items[expr->id] = (memo){self->rounds[input], found};
    return found;
}

static void trace_operand(hr_operand_visitor *visitor, const hr_expr **expr) {
    if (*expr) trace_expr((node_tracer *)visitor, *expr);
}

static origin *trace_node(tracer *self, const hr_plan *plan, origin *const *inputs, const bool *needed) {
    origin *origins = HR_GRAPH_NEW(&self->query->graph, origin, plan->column_count);
    if (!origins) return NULL;
    node_tracer operands = {{trace_operand, hr_same_array}, self, inputs, {self->rounds + 1, self->rounds + 2}};
    self->rounds += 2;
    size_t kept = plan->kind == HR_PLAN_CONCAT ? 0 : hr_plan_kept_columns(plan);
    for (size_t i = 0; i < plan->column_count; i++) {
        if (needed && !needed[i]) continue;
        if (i < kept)
            origins[i] = inputs[0][i];
        else if (plan->kind == HR_PLAN_PROJECT)
            origins[i] = trace_expr(&operands, plan->projections[i]);
        else if (plan->kind == HR_PLAN_APPLY)
            trace_application(&operands, plan->applied);
        else if (plan->kind == HR_PLAN_JOIN || plan->kind == HR_PLAN_ASOF_JOIN)
            origins[i] = inputs[1][i - kept];
        else if (plan->kind == HR_PLAN_CONCAT || plan->kind == HR_PLAN_JOIN_RUNS)
            for (size_t k = 0; k < plan->input_count; k++) use_whole(inputs[k][i], plan->inputs[k]->types[i]);
    }
    hr_plan own = *plan;
    if (plan->kind != HR_PLAN_PROJECT && plan->kind != HR_PLAN_APPLY) hr_visit_operands(&own, &operands.visitor);
    for (size_t i = 0; plan->kind == HR_PLAN_KEY_HASH && i < plan->hashed.key_count; i++)
        trace_expr(&operands, plan->hashed.keys[i]);
    return origins;
}

void hr_find_used_fields(hr_query *query) {
    hr_graph *graph = &query->graph;
    tracer self = {query};
    origin **by_node = HR_GRAPH_NEW(graph, origin *, query->root->id + 1);
    for (size_t id = 0; id <= query->root->id && !graph->failed; id++) {
        hr_node *node = &query->nodes[id];
        const hr_plan *plan = node->plan;
        origin **inputs = plan ? HR_GRAPH_NEW(graph, origin *, plan->input_count) : NULL;
        if (!inputs) continue;
        for (size_t i = 0; i < plan->input_count; i++) inputs[i] = by_node[plan->inputs[i]->id];
        origin *origins = by_node[id] = trace_node(&self, plan, inputs, node->needed);
        if (!origins || !hr_scans_structs(plan)) continue;
        for (size_t i = 0; i < plan->column_count; i++)
            if (has_struct(plan->types[i])) origins[i] = HR_GRAPH_NEW(graph, bool, hr_type_parts(plan->types[i]));
        node->used_parts = (const bool *const *)origins;
    }
    for (size_t i = 0; i < query->root->column_count && !graph->failed; i++)
        use_whole(by_node[query->root->id][i], query->root->types[i]);
}
