#include "codegen/value.h"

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

hr_parameter *hr_column_parameter(hr_graph *graph, const hr_column *column) {
    return hr_parameter_new(graph, HR_PARAMETER_COLUMN, "hr_device_column", column, sizeof *column);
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
    if (!value || !args || !parameters) {
        graph->failed = true;
        return &graph->placeholder;
    }
    *value = (hr_value){.type = recipe->type, .function = recipe->function, .args = args, .parameters = parameters};
    value->arg_count = recipe->arg_count;
    value->needs_scratch = recipe->function.uses_scratch;
    value->facts.nullable = can_be_null(recipe);
    value->facts.row_bytes = hr_type_width(recipe->type);
    for (size_t i = 0; i < recipe->arg_count; i++) {
        value->needs_scratch |= args[i]->needs_scratch;
        if (hr_type_is_text(value->type) && args[i]->facts.row_bytes > value->facts.row_bytes)
            value->facts.row_bytes = args[i]->facts.row_bytes;
    }
    if (recipe->function.keeps_value && args[0]->facts.bounded && hr_type_is_whole(value->type)) {
        value->facts.bounded = true;
        value->facts.is_hearsay = args[0]->facts.is_hearsay;
        value->facts.low = args[0]->facts.low;
        value->facts.high = args[0]->facts.high;
    }
    return value;
}

hr_value *hr_value_map(hr_graph *graph, hr_type type, const char *code, hr_value *input) {
    return hr_value_new(graph, &(hr_recipe){type, {.code = code}, HR_ARGS(input)});
}

const char *hr_plain_load_code(hr_graph *graph, hr_type type, const char *column, const char *index) {
    if (hr_type_is_text(type))
        return hr_graph_format(graph, "hr_view_text((const hr_view *)%s.values + %s, %s.heap)", column, index, column);
    if (type.id == HR_BOOLEAN) return hr_graph_format(graph, "(((const u8 *)%s.values)[%s] != 0)", column, index);
    return hr_graph_format(graph, "((const %s *)%s.values)[%s]", hr_type_spelling(type), column, index);
}

hr_value *hr_value_load(hr_graph *graph, const hr_column *column, hr_type type, const hr_column_facts *facts,
                        hr_value *at) {
    const char *row = at ? "$0" : "row";
    const char *load = hr_plain_load_code(graph, type, "@0", "at");
    if (facts->encoded && hr_type_is_whole(type))
        load = hr_graph_format(graph, "(%s)(hr_offset_part(&@0, at) + (@0.encoding == HR_OFFSET ? 0 : (u64)%s))",
                               hr_type_spelling(type), load);
    const char *index = facts->encoded ? hr_graph_format(graph, "hr_row_or_code(&@0, %s)", row) : row;
    const char *validity = facts->nullable ? hr_graph_format(graph, " ?r = hr_is_valid(@0.valid, %s);", row) : "";
    hr_function function = {.code = hr_graph_format(graph, "u32 at = %s; $r = %s;%s", index, load, validity),
                            .adds_nulls = facts->nullable};
    hr_parameter *parameter = hr_column_parameter(graph, column);
    hr_value *value = hr_value_new(graph, &(hr_recipe){type, function, &at, at != NULL, &parameter, 1});
    bool nullable = value->facts.nullable;
    value->facts = *facts;
    value->facts.nullable = nullable;
    value->facts.encoded = facts->encoded && !at;
    value->column = at ? NULL : column;
    return value;
}

hr_value *hr_value_holds(hr_graph *graph, hr_value *condition, hr_value *also) {
    hr_function function = {.code = also ? "$r = ?0 && $0 && $1;" : "$r = ?0 && $0;", .nulls = HR_NULL_NEVER};
    return hr_value_new(graph,
                        &(hr_recipe){HR_TYPE(HR_BOOLEAN), function, (hr_value *[]){condition, also}, also ? 2 : 1});
}

hr_value *hr_value_is_valid(hr_graph *graph, hr_value *value) {
    return hr_value_new(
        graph, &(hr_recipe){HR_TYPE(HR_BOOLEAN), {.code = "$r = ?0;", .nulls = HR_NULL_NEVER}, HR_ARGS(value)});
}

hr_value *hr_value_rank(hr_graph *graph, hr_value *value) {
    const char *code = hr_type_is_float(value->type)      ? "$r = hr_rank_f64($0);"
                       : hr_type_is_unsigned(value->type) ? "$r = $0;"
                                                          : "$r = hr_rank_i64($0);";
    return hr_value_map(graph, HR_TYPE(HR_UINT64), code, value);
}

uint64_t hr_rank_whole(hr_type type, int64_t number) {
    return (uint64_t)number ^ (hr_type_is_unsigned(type) ? 0 : 1ULL << 63);
}

static const char *hash_code(hr_type type) {
    if (hr_type_is_text(type)) return "$r = ?1 ? hr_hash_str($0 + 1, $1) : hr_hash_word($0, 2);";
    if (hr_type_is_float(type)) return "$r = hr_hash_word($0, ?1 ? hr_rank_f64($1) : 2);";
    if (hr_type_is_whole(type)) return "$r = hr_hash_word($0 + ?1, ?1 ? (u64)$1 : 0xA0761D6478BD642Full);";
    return "$r = ?1 ? hr_hash_word(hr_hash_word($0, (u64)$1), (u64)($1 >> 64)) : hr_hash_word($0, 2);";
}

hr_value *hr_value_hash(hr_graph *graph, hr_value *const *keys, size_t count) {
    hr_value *hash = hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_UINT64), {.code = "$r = 0;"}});
    for (size_t i = 0; i < count; i++) {
        hr_function step = {.code = hash_code(keys[i]->type), .nulls = HR_NULL_NEVER};
        hash = hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_UINT64), step, HR_ARGS(hash, keys[i])});
    }
    return hash;
}
