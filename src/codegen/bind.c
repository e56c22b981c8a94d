/* From a plan's expressions to a pipeline's values. */
#include "codegen/value.h"

#include <string.h>

struct hr_binding {
    hr_value *value, *guard;
    uint32_t round;
};

hr_binder hr_binder_new(hr_graph *graph, hr_value *const *columns, hr_steps *steps) {
    return (hr_binder){graph, columns, steps, ++graph->binding_round};
}

static hr_value *literal(hr_graph *graph, hr_type type, const char *operation, hr_parameter *parameter) {
    hr_value *value = HR_VALUE(graph, type, {.operation = operation}, HR_PARAMETERS(parameter));
    value->is_literal = true;
    return value;
}

static hr_value *bind_text(hr_graph *graph, const hr_expr *expr) {
    hr_parameter *text = hr_parameter_new(graph, HR_PARAMETER_TEXT, "str", expr->literal.bytes, expr->literal.size);
    hr_value *value = literal(graph, expr->type, "text_literal", text);
    if (expr->literal.row_bytes > HR_INLINE_BYTES) value->facts.row_bytes += (double)expr->literal.row_bytes;
    return value;
}

static hr_value *bind_literal(hr_graph *graph, const hr_expr *expr) {
    hr_type type = expr->type;
    if (expr->literal.is_null) return HR_VALUE(graph, type, {HR_OP("null"), .adds_nulls = true});
    if (hr_type_is_text(type)) return bind_text(graph, expr);
    hr_word_pair *words = HR_GRAPH_NEW(graph, hr_word_pair, 1);
    if (!words) return &graph->placeholder;
    memcpy(words, expr->literal.bytes, expr->literal.size);
    if (hr_type_storage(type) == HR_STORE_I128)
        return literal(graph, type, "wide_literal", HR_PARAMETER(graph, hr_word_pair, words));
    if (!hr_type_is_float(type)) words->low = (u64)hr_whole_at(type, expr->literal.bytes);
    return literal(graph, type, hr_type_is_float(type) ? "float_literal" : "word_literal",
                   HR_PARAMETER(graph, u64, &words->low));
}

static hr_value *bind_if(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    hr_value *taken = hr_value_holds(graph, hr_bind(binder, expr->args[0], guard), NULL);
    hr_value *skipped = hr_value_map(graph, taken->type, "not", taken);
    hr_value *then = hr_bind(binder, expr->args[1], hr_value_holds(graph, taken, guard));
    hr_value *otherwise = hr_bind(binder, expr->args[2], hr_value_holds(graph, skipped, guard));
    return HR_VALUE(graph, expr->type, {HR_OP("choose"), .nulls = HR_NULL_BY_CODE}, HR_ARGS(taken, then, otherwise));
}

static hr_value *bind_call(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    hr_value **args = HR_GRAPH_NEW(graph, hr_value *, expr->arg_count);
    if (!args) return &graph->placeholder;
    for (size_t i = 0; i < expr->arg_count; i++) args[i] = hr_bind(binder, expr->args[i], guard);
    if (expr->function.loads_child)
        return hr_value_load_child(graph, args[0], (size_t)expr->function.fixed[0], args[1]);
    hr_value *value = HR_VALUE(graph, expr->type, expr->function, args, expr->arg_count);
    if (expr->function.failure != HR_OK) {
        value->guard = guard;
        value->needs_scratch |= guard && guard->needs_scratch;
        HR_GRAPH_PUSH(graph, *binder->steps, (hr_step){value, false});
    }
    return value;
}

static bool make_room(hr_graph *graph, const hr_expr *expr) {
    if (expr->id < graph->binding_capacity) return true;
    size_t capacity = 2 * (size_t)expr->id + 64;
    struct hr_binding *bindings = HR_GRAPH_NEW(graph, struct hr_binding, capacity);
    if (!bindings) return false;
    if (graph->bindings) memcpy(bindings, graph->bindings, graph->binding_capacity * sizeof *bindings);
    graph->bindings = bindings;
    graph->binding_capacity = capacity;
    return true;
}

void hr_bind_as(const hr_binder *binder, const hr_expr *expr, hr_value *value) {
    if (make_room(binder->graph, expr))
        binder->graph->bindings[expr->id] = (struct hr_binding){value, NULL, binder->round};
}

hr_value *hr_bind(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    if (expr->kind == HR_EXPR_COLUMN) return binder->columns[expr->column];
    if (!make_room(graph, expr)) return &graph->placeholder;
    struct hr_binding known = graph->bindings[expr->id];
    if (known.round == binder->round && (!expr->may_fail || !known.guard || known.guard == guard)) return known.value;
    hr_value *value = expr->kind == HR_EXPR_LITERAL ? bind_literal(graph, expr)
                      : expr->kind == HR_EXPR_IF    ? bind_if(binder, expr, guard)
                                                    : bind_call(binder, expr, guard);
    graph->bindings[expr->id] = (struct hr_binding){value, guard, binder->round};
    return value;
}
