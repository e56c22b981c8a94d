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

/* One pass over the lists, which puts each result to `out`. `args` start with the lists. */
static hr_value *bind_pass(hr_graph *graph, const hr_expr *expr, hr_value *const *args, hr_value *out,
                           hr_value *guard) {
    size_t lists = (size_t)expr->function.fixed[0];
    hr_value **columns = hr_arena_copy(&graph->arena, args, expr->arg_count, sizeof(hr_value *));
    hr_value **rests = HR_GRAPH_NEW(graph, hr_value *, lists);
    graph->failed |= !columns;
    if (graph->failed) return &graph->placeholder;
    hr_steps body = {0};
    for (size_t i = 0; i < lists; i++) {
        hr_type type = expr->args[expr->arg_count - lists + i]->type;
        rests[i] = hr_value_variable(graph, args[i]);
        hr_value *goes_on =
            HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("has_item", hr_shape_of(type))}, HR_ARGS(rests[i]));
        columns[i] =
            HR_VALUE(graph, type, {HR_OP("take_item", hr_shape_of(type)), .adds_nulls = true}, HR_ARGS(rests[i]));
        HR_GRAPH_PUSH(graph, body, (hr_step){goes_on, .filters = true});
        HR_GRAPH_PUSH(graph, body, (hr_step){columns[i]});
    }
    hr_binder inner = hr_binder_new(graph, columns, &body);
    hr_value *item = hr_bind(&inner, expr->function.body, guard);
    hr_function put = {HR_OP("put_item", hr_shape_of(item->type)), .nulls = HR_NULL_NEVER};
    HR_GRAPH_PUSH(graph, body, (hr_step){HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), put, HR_ARGS(out, item))});
    hr_value *pass = HR_VALUE(graph, rests[0]->type, {HR_OP("same")}, rests, lists);
    pass->loop = body;
    return pass;
}

/* The first pass measures the result, and the second writes it. */
static hr_value *bind_loop(hr_graph *graph, const hr_expr *expr, hr_value *const *args, hr_value *guard) {
    hr_type pair = {HR_DECIMAL, .precision = HR_MAX_PRECISION};
    hr_value *out = hr_value_variable(graph, hr_value_constant(graph, pair, 0)), *has_lists = hr_value_truth(graph);
    for (int64_t i = 0; i < expr->function.fixed[0]; i++)
        has_lists = hr_value_holds(graph, hr_value_is_valid(graph, args[i]), has_lists);
    hr_steps passes = {0};
    hr_value **inputs = HR_GRAPH_NEW(graph, hr_value *, expr->arg_count + 1);
    if (!inputs) return &graph->placeholder;
    inputs[0] = out;
    memcpy((void *)(inputs + 1), (const void *)args, expr->arg_count * sizeof(hr_value *));
    HR_GRAPH_PUSH(graph, passes, (hr_step){has_lists, .filters = true});
    HR_GRAPH_PUSH(graph, passes, (hr_step){bind_pass(graph, expr, args, out, guard)});
    HR_GRAPH_PUSH(graph, passes,
                  (hr_step){hr_value_map(graph, has_lists->type, "start_writing", out), .filters = true});
    hr_value *written =
        HR_VALUE(graph, expr->type, {HR_OP("written"), .nulls = HR_NULL_NEVER}, inputs, expr->arg_count + 1);
    written->loop = passes;
    written->needs_scratch = true;
    bool is_nullable = false;
    for (int64_t i = 0; i < expr->function.fixed[0]; i++) is_nullable |= args[i]->facts.nullable;
    return is_nullable ? hr_value_only_if(graph, written, has_lists) : written;
}

static hr_value *bind_call(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    hr_value **args = HR_GRAPH_NEW(graph, hr_value *, expr->arg_count);
    if (!args) return &graph->placeholder;
    for (size_t i = 0; i < expr->arg_count; i++) args[i] = hr_bind(binder, expr->args[i], guard);
    hr_value *value = expr->function.body ? bind_loop(graph, expr, args, guard)
                                          : HR_VALUE(graph, expr->type, expr->function, args, expr->arg_count);
    if (expr->function.failure != HR_OK) {
        value->guard = guard;
        value->needs_scratch |= guard && guard->needs_scratch;
        HR_GRAPH_PUSH(graph, *binder->steps, (hr_step){value, false});
    }
    return value;
}

hr_value *hr_bind(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    if (expr->kind == HR_EXPR_COLUMN) return binder->columns[expr->column];
    if (expr->id >= graph->binding_capacity) {
        size_t capacity = 2 * (size_t)expr->id + 64;
        struct hr_binding *bindings = HR_GRAPH_NEW(graph, struct hr_binding, capacity);
        if (!bindings) return &graph->placeholder;
        graph->bindings = bindings;
        graph->binding_capacity = capacity;
    }
    struct hr_binding known = graph->bindings[expr->id];
    if (known.round == binder->round && (!expr->may_fail || !known.guard || known.guard == guard)) return known.value;
    hr_value *value = expr->kind == HR_EXPR_LITERAL ? bind_literal(graph, expr)
                      : expr->kind == HR_EXPR_IF    ? bind_if(binder, expr, guard)
                                                    : bind_call(binder, expr, guard);
    graph->bindings[expr->id] = (struct hr_binding){value, guard, binder->round};
    return value;
}
