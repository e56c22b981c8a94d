#include "exec/join/probe.h"

static hr_value *probe_and_compare(hr_graph *graph, const hr_join_table *table, hr_value *code, hr_parameter *index,
                                   hr_value *const *keys) {
    hr_values args = {0};
    HR_GRAPH_PUSH(graph, args, code);
    for (size_t i = 0; i < table->key_count; i++) HR_GRAPH_PUSH(graph, args, hr_join_comparable(graph, keys[i]));
    if (graph->failed) return &graph->placeholder;
    hr_parameter *held = hr_columns_parameter(graph, &table->columns[table->payload_count + 1], table->key_count);
    hr_function search = {HR_OP("join_search", table->needs.nulls_equal), .nulls = HR_NULL_BY_CODE, .adds_nulls = true};
    return HR_VALUE(graph, HR_TYPE(HR_UINT32), search, args.items, args.count, HR_PARAMETERS(index, held));
}

hr_value *hr_join_probe(hr_graph *graph, const hr_join_table *table, hr_value *const *keys, bool wants_row) {
    hr_value *code = hr_join_code(graph, table, keys);
    hr_parameter *index = HR_PARAMETER(graph, hr_join_index, &table->index);
    if (!table->exact_key) return probe_and_compare(graph, table, code, index, keys);
    hr_function find = {HR_OP("join_find", wants_row), .adds_nulls = true};
    return HR_VALUE(graph, HR_TYPE(HR_UINT32), find, HR_ARGS(code), HR_PARAMETERS(index));
}

void hr_apply_key_filter(hr_pipeline *pipeline, const hr_early_filter *filter) {
    hr_graph *graph = &pipeline->query->graph;
    hr_value **keys = HR_GRAPH_NEW(graph, hr_value *, filter->count);
    if (!keys) return;
    for (size_t i = 0; i < filter->count; i++) keys[i] = pipeline->columns[filter->columns[i]];
    hr_pipeline_filter(pipeline, hr_value_is_valid(graph, hr_join_probe(graph, filter->table, keys, false)));
    HR_DESCRIBE(pipeline, "keep only the keys of pipeline %d, for a later join", filter->table->pipeline);
}
