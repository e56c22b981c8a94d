#include "exec/join/probe.h"

static void write_comparison(hr_writer *code, hr_graph *graph, hr_type type, size_t key, bool nulls_equal) {
    const char *held = hr_plain_load_code(graph, type, hr_graph_format(graph, "@%zu", key), "other");
    const char *equal = hr_type_is_text(type) ? hr_graph_format(graph, "hr_str_equal($%zu, %s)", key, held)
                                              : hr_graph_format(graph, "$%zu == %s", key, held);
    if (nulls_equal)
        hr_write(code, " && (hr_is_valid(@%zu.valid, other) ? ?%zu && %s : !?%zu)", key, key, equal, key);
    else
        hr_write(code, " && %s", equal);
}

/* Argument and parameter 0 are the code and the index; the others are each key, and the table's column for it. */
static hr_value *probe_and_compare(hr_graph *graph, const hr_join_table *table, hr_value *code, hr_parameter *index,
                                   hr_value *const *keys) {
    size_t count = table->key_count + 1;
    hr_value **args = HR_GRAPH_NEW(graph, hr_value *, count);
    hr_parameter **parameters = HR_GRAPH_NEW(graph, hr_parameter *, count);
    if (!args || !parameters) return &graph->placeholder;
    args[0] = code;
    parameters[0] = index;
    hr_writer same = {0};
    for (size_t i = 1; i < count; i++) {
        args[i] = hr_join_comparable(graph, keys[i - 1]);
        parameters[i] = hr_column_parameter(graph, &table->columns[table->payload_count + i]);
        write_comparison(&same, graph, args[i]->type, i, table->needs.nulls_equal);
    }
    const char *text = hr_graph_format(graph,
                                       "u64 hash = hr_mix($0), at = hash; u32 other = HR_NO_ROW;"
                                       " if (?0) do other = hr_join_candidate(&@0, hash, &at);"
                                       " while (other != HR_NO_ROW && !(true%s));"
                                       " $r = other; ?r = other != HR_NO_ROW;",
                                       hr_writer_text(&same));
    graph->failed |= same.failed;
    hr_writer_free(&same);
    hr_function search = {.code = text, .nulls = HR_NULL_BY_CODE, .adds_nulls = true};
    return hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_UINT32), search, args, count, parameters, count});
}

hr_value *hr_join_probe(hr_graph *graph, const hr_join_table *table, hr_value *const *keys, bool wants_row) {
    hr_value *code = hr_join_code(graph, table, keys);
    hr_parameter *index = HR_PARAMETER(graph, hr_join_index, &table->index);
    if (!table->exact_key) return probe_and_compare(graph, table, code, index, keys);
    hr_function find = {.code = wants_row ? "?r = hr_join_find(&@0, $0, true, &$r);"
                                          : "?r = hr_join_find(&@0, $0, false, &$r);",
                        .adds_nulls = true};
    return hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_UINT32), find, HR_ARGS(code), HR_PARAMETERS(index)});
}

void hr_apply_key_filter(hr_pipeline *pipeline, const hr_key_filter *filter) {
    hr_graph *graph = &pipeline->query->graph;
    hr_value **keys = HR_GRAPH_NEW(graph, hr_value *, filter->count);
    if (!keys) return;
    for (size_t i = 0; i < filter->count; i++) keys[i] = pipeline->columns[filter->columns[i]];
    hr_pipeline_filter(pipeline, hr_value_is_valid(graph, hr_join_probe(graph, filter->table, keys, false)));
    HR_DESCRIBE(pipeline, "keep only the keys of pipeline %d, for a later join", filter->table->pipeline);
}
