/* From a plan's expressions to a pipeline's values. */
#include "codegen/value.h"

#include "kernels/operators/pipeline_abi.h"

#include <string.h>

struct hr_binding {
    hr_value *value, *guard;
    uint32_t round;
};

hr_binder hr_binder_new(hr_graph *graph, hr_value *const *columns, hr_steps *steps) {
    graph->binding_round++;
    return (hr_binder){graph, columns, steps};
}

static hr_value *bind_text(hr_graph *graph, const hr_expr *expr) {
    hr_parameter *text = hr_parameter_new(graph, HR_PARAMETER_TEXT, "str", expr->literal.bytes, expr->literal.size);
    hr_value *value = hr_value_new(graph, &(hr_recipe){expr->type, {.code = "$r = @0;"}, HR_PARAMETERS(text)});
    if (expr->literal.row_bytes > HR_INLINE_BYTES) value->facts.row_bytes += (double)expr->literal.row_bytes;
    return value;
}

static hr_value *bind_literal(hr_graph *graph, const hr_expr *expr) {
    if (expr->literal.is_null)
        return hr_value_new(graph, &(hr_recipe){expr->type, {.code = "?r = false;", .adds_nulls = true}});
    if (hr_type_is_text(expr->type)) return bind_text(graph, expr);
    hr_word_pair *words = HR_GRAPH_NEW(graph, hr_word_pair, 1);
    if (!words) return &graph->placeholder;
    memcpy(words, expr->literal.bytes, expr->literal.size);
    hr_storage storage = hr_type_storage(expr->type);
    const char *code = storage == HR_STORE_I128  ? "$r = hr_wide_of_words(@0.low, @0.high);"
                       : storage == HR_STORE_F64 ? "$r = hr_f64_of_bits(@0);"
                       : storage == HR_STORE_F32 ? "$r = hr_f32_of_bits((u32)@0);"
                                                 : hr_graph_format(graph, "$r = (%s)@0;", hr_type_spelling(expr->type));
    hr_parameter *parameter =
        storage == HR_STORE_I128 ? HR_PARAMETER(graph, hr_word_pair, words) : HR_PARAMETER(graph, u64, &words->low);
    return hr_value_new(graph, &(hr_recipe){expr->type, {.code = code}, HR_PARAMETERS(parameter)});
}

static hr_value *bind_if(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    hr_value *taken = hr_value_holds(graph, hr_bind(binder, expr->args[0], guard), NULL);
    hr_value *skipped = hr_value_map(graph, taken->type, "$r = !$0;", taken);
    hr_value *then = hr_bind(binder, expr->args[1], hr_value_holds(graph, taken, guard));
    hr_value *otherwise = hr_bind(binder, expr->args[2], hr_value_holds(graph, skipped, guard));
    hr_function choose = {.code = "if ($0) { $r = $1; ?r = ?1; } else { $r = $2; ?r = ?2; }", .nulls = HR_NULL_BY_CODE};
    return hr_value_new(graph, &(hr_recipe){expr->type, choose, HR_ARGS(taken, then, otherwise)});
}

static hr_value *bind_call(const hr_binder *binder, const hr_expr *expr, hr_value *guard) {
    hr_graph *graph = binder->graph;
    hr_value **args = HR_GRAPH_NEW(graph, hr_value *, expr->arg_count);
    if (!args) return &graph->placeholder;
    for (size_t i = 0; i < expr->arg_count; i++) args[i] = hr_bind(binder, expr->args[i], guard);
    hr_value *value = hr_value_new(graph, &(hr_recipe){expr->type, expr->function, args, expr->arg_count});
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
    if (known.round == graph->binding_round && (!expr->may_fail || !known.guard || known.guard == guard))
        return known.value;
    hr_value *value = expr->kind == HR_EXPR_LITERAL ? bind_literal(graph, expr)
                      : expr->kind == HR_EXPR_IF    ? bind_if(binder, expr, guard)
                                                    : bind_call(binder, expr, guard);
    graph->bindings[expr->id] = (struct hr_binding){value, guard, graph->binding_round};
    return value;
}
