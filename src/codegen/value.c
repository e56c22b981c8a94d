#include "codegen/value.h"

#include "backend/compile/linker.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

void hr_graph_free(hr_graph *graph) {
    for (size_t i = 0; i < graph->constants.count; i++) hr_buffer_release(graph->constants.items[i]);
    for (size_t i = 0; i < graph->kernels.count; i++) hr_kernel_release(graph->kernels.items[i]);
    hr_arena_free(&graph->arena);
}

void *hr_graph_alloc(hr_graph *graph, size_t count, size_t size) {
    void *memory = hr_arena_alloc(&graph->arena, count, size);
    graph->failed |= !memory;
    return memory;
}

const char *hr_graph_format(hr_graph *graph, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = hr_graph_alloc(graph, size, 1);
    if (!text) return "";
    va_start(args, format);
    (void)vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

hr_parameter *hr_parameter_new(hr_graph *graph, hr_parameter_kind kind, const char *type, const void *data,
                               size_t size) {
    hr_parameter *parameter = HR_GRAPH_NEW(graph, hr_parameter, 1);
    if (!parameter) return &graph->placeholder_parameter;
    *parameter = (hr_parameter){kind, type, data, size};
    return parameter;
}

hr_parameter *hr_columns_parameter(hr_graph *graph, const hr_column *columns, size_t count) {
    return hr_parameter_new(graph, HR_PARAMETER_COLUMNS, "hr_device_column", columns, count * sizeof *columns);
}

/* NULL when memory runs out. */
static const hr_operation *operation_for(const hr_recipe *recipe) {
    const hr_library *library;
    if (hr_embedded_library(&library, NULL) != HR_OK) return NULL;
    const hr_operation *operation = hr_names_get(&library->operations.by_name, hr_name_of(recipe->function.operation));
    assert(operation && recipe->parameter_count == operation->parameter_count);
    assert(recipe->arg_count >= operation->argument_count);
    return operation;
}

static bool can_be_null(const hr_recipe *recipe) {
    bool any = false, all = true;
    for (size_t i = 0; i < recipe->arg_count; i++) {
        any |= recipe->args[i]->facts.nullable;
        all &= recipe->args[i]->facts.nullable;
    }
    if (recipe->function.adds_nulls) return true;
    return recipe->function.nulls == HR_NULL_IF_ALL ? all : recipe->function.nulls != HR_NULL_NEVER && any;
}

hr_value *hr_value_new(hr_graph *graph, const hr_recipe *recipe) {
    hr_value *value = HR_GRAPH_NEW(graph, hr_value, 1);
    hr_value **args = hr_arena_copy(&graph->arena, recipe->args, recipe->arg_count, sizeof(hr_value *));
    hr_parameter **parameters =
        hr_arena_copy(&graph->arena, recipe->parameters, recipe->parameter_count, sizeof(hr_parameter *));
    const hr_operation *operation = operation_for(recipe);
    if (!value || !args || !parameters || !operation) {
        graph->failed = true;
        return &graph->placeholder;
    }
    *value = (hr_value){.type = recipe->type, .function = recipe->function, .args = args, .parameters = parameters};
    value->arg_count = recipe->arg_count;
    value->operation = operation;
    value->needs_scratch = operation->uses_scratch;
    value->facts.nullable = can_be_null(recipe);
    value->facts.row_bytes = hr_type_width(recipe->type);
    for (size_t i = 0; i < recipe->arg_count; i++) {
        value->needs_scratch |= args[i]->needs_scratch;
        if (hr_type_is_indirect(value->type) && args[i]->facts.row_bytes > value->facts.row_bytes)
            value->facts.row_bytes = args[i]->facts.row_bytes;
        if (!value->origin && hr_type_equal(args[i]->type, value->type)) value->origin = args[i]->origin;
    }
    if (recipe->function.parts && value->type.id == HR_STRING)
        value->facts.row_bytes = sizeof(hr_view) + args[0]->facts.row_bytes / (double)recipe->function.parts;
    if (recipe->function.keeps_value && args[0]->facts.bounded && hr_type_is_whole(value->type)) {
        value->facts.bounded = true;
        value->facts.is_hearsay = args[0]->facts.is_hearsay;
        value->facts.low = args[0]->facts.low;
        value->facts.high = args[0]->facts.high;
    }
    return value;
}

hr_value *hr_value_map(hr_graph *graph, hr_type type, const char *operation, hr_value *input) {
    return HR_VALUE(graph, type, {.operation = operation}, HR_ARGS(input));
}

hr_value *hr_value_constant(hr_graph *graph, hr_type type, int64_t number) {
    return HR_VALUE(graph, type, {HR_OP("constant", number)});
}

hr_value *hr_value_truth(hr_graph *graph) {
    if (!graph->truth) graph->truth = hr_value_constant(graph, HR_TYPE(HR_BOOLEAN), true);
    return graph->truth;
}

hr_value *hr_value_variable(hr_graph *graph, hr_value *first) {
    return HR_VALUE(graph, first->type, {HR_OP("same"), .nulls = HR_NULL_NEVER}, HR_ARGS(first));
}

hr_value *hr_value_row(hr_graph *graph) {
    if (!graph->row) graph->row = HR_VALUE(graph, HR_TYPE(HR_UINT32), {HR_OP("row")});
    return graph->row;
}

hr_value *hr_value_word(hr_graph *graph, const uint64_t *word) {
    hr_value *value =
        HR_VALUE(graph, HR_TYPE(HR_UINT64), {HR_OP("word_literal")}, HR_PARAMETERS(HR_PARAMETER(graph, u64, word)));
    value->is_literal = true;
    return value;
}

const hr_column *hr_follow_path(const hr_column_path *path) {
    if (!path || path->column) return path ? path->column : NULL;
    const hr_column *parent = hr_follow_path(path->parent);
    return parent && parent->children ? &parent->children->columns[path->child] : NULL;
}

static hr_value *load(hr_graph *graph, hr_parameter *column, hr_type type, const hr_column_facts *facts, hr_value *at) {
    hr_function load = {HR_OP("load", hr_shape_of(type), facts->encoded, facts->nullable, type.id == HR_BOOLEAN),
                        .adds_nulls = facts->nullable};
    hr_value *value = HR_VALUE(graph, type, load, HR_ARGS(at ? at : hr_value_row(graph)), HR_PARAMETERS(column));
    bool nullable = value->facts.nullable;
    value->facts = *facts;
    value->facts.nullable = nullable;
    value->facts.encoded = facts->encoded && !at;
    return value;
}

static const hr_column_path *kept_path(hr_graph *graph, hr_column_path path) {
    hr_column_path *kept = HR_GRAPH_NEW(graph, hr_column_path, 1);
    if (kept) *kept = path;
    return kept;
}

hr_value *hr_value_load(hr_graph *graph, const hr_column *column, hr_type type, const hr_column_facts *facts,
                        hr_value *at) {
    hr_value *value = load(graph, hr_column_parameter(graph, column), type, facts, at);
    value->column = at ? NULL : column;
    if (hr_type_is_nested(type)) value->origin = kept_path(graph, (hr_column_path){column});
    return value;
}

hr_value *hr_value_load_child(hr_graph *graph, const hr_value *nested, size_t child, hr_value *at) {
    enum { USUAL_LENGTH = 4 };
    hr_type type = hr_type_child(nested->type, child);
    hr_column_facts facts = {.nullable = true, .row_bytes = hr_type_width(type) + 1};
    size_t sharers = nested->type.id == HR_LIST_TYPE ? USUAL_LENGTH : hr_type_child_count(nested->type);
    if (hr_type_is_indirect(type)) facts.row_bytes += nested->facts.row_bytes / (double)sharers;
    const hr_column_path *path = kept_path(graph, (hr_column_path){.parent = nested->origin, .child = child});
    hr_parameter *column = hr_parameter_new(graph, HR_PARAMETER_CHILD, "hr_device_column", path, sizeof(hr_column));
    hr_value *value = load(graph, column, type, &facts, at);
    if (hr_type_is_nested(type)) value->origin = path;
    return value;
}

hr_value *hr_value_holds(hr_graph *graph, hr_value *condition, hr_value *also) {
    if (also == graph->truth) also = NULL;
    if (!also && !condition->facts.nullable) return condition;
    hr_function function = {HR_OP(also ? "holds_too" : "holds"), .nulls = HR_NULL_NEVER};
    return HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), function, (hr_value *[]){condition, also}, also ? 2 : 1);
}

hr_value *hr_value_is_valid(hr_graph *graph, hr_value *value) {
    return HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("is_valid", true), .nulls = HR_NULL_NEVER}, HR_ARGS(value));
}

hr_value *hr_value_only_if(hr_graph *graph, hr_value *value, hr_value *condition) {
    return HR_VALUE(graph, value->type, {HR_OP("only_if"), .adds_nulls = true}, HR_ARGS(value, condition));
}

hr_value *hr_value_rank(hr_graph *graph, hr_value *value) {
    const char *operation = hr_type_is_float(value->type)      ? "rank_float"
                            : hr_type_is_unsigned(value->type) ? "same"
                                                               : "rank_signed";
    return hr_value_map(graph, HR_TYPE(HR_UINT64), operation, value);
}

uint64_t hr_rank_whole(hr_type type, int64_t number) {
    return (uint64_t)number ^ (hr_type_is_unsigned(type) ? 0 : 1ULL << 63);
}

hr_value *hr_value_hash(hr_graph *graph, hr_value *const *keys, size_t count) {
    hr_value *hash = hr_value_constant(graph, HR_TYPE(HR_UINT64), 0);
    for (size_t i = 0; i < count; i++)
        hash = HR_VALUE(graph, hash->type, {HR_OP("hash", hr_shape_of(keys[i]->type)), .nulls = HR_NULL_NEVER},
                        HR_ARGS(hash, keys[i]));
    return hash;
}
